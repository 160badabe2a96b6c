"""`--only`: replaces some sections, and leaves the files of the others as they are."""
