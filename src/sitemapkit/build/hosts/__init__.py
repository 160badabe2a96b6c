"""`{host}`: rows are read and linked once for all hosts, then each host gets a tree of its own."""
