"""Copies files out of the archive, and deletes old runs."""
