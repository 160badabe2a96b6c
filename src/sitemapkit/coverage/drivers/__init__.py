"""What goes with being unindexed: depth, inlinks, words, visits, or any other column."""
