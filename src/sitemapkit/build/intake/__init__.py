"""Takes the rows of `build` from its sources to the store."""
