"""Copies files out of the archive, checks them, and deletes old runs."""
