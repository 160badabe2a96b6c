"""How much of each section is indexed: the evidence, its store, the estimates and the report."""
