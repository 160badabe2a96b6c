"""What every box shares: the table, the protocol's limits, findings, and plumbing."""
