"""Checkpoints in the store: each replica's part, and the sets that parts make."""
