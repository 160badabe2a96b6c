"""The steps that `build` and `split` share, from entries to a published tree."""
