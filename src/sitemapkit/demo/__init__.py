"""An invented shop, for the demo."""
