"""What each kind of evidence can say about a section."""
