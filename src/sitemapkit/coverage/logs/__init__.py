"""Access logs as evidence: which search crawler fetched which URL on which day."""
