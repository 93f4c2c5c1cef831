"""What answers questions from the archive."""
