"""What makes an entry right, declared once for writing and for checking."""
