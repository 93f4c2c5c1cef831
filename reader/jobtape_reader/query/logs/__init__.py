"""Reads a run's logs: chooses them, cuts them into lines, filters, merges and formats those."""
