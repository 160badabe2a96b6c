"""Which section a URL belongs to."""
