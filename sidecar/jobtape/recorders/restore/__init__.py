"""Puts a stored checkpoint in place before a job starts."""
