"""One row for each site in the store, made without reading any tree."""
