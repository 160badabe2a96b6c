"""HTTP: the clients, their limits, and downloads from a site."""
