"""Keeps a copy in the store of the outputs that belong to no checkpoint."""
