"""Plumbing that every package uses. It knows nothing of pods or of the archive."""
