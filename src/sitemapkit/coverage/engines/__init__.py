"""The search engines, a folder for each."""
