"""The public functions, one module per command. They join the boxes and never print."""
