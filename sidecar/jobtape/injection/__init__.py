"""Manifest in, manifest out, with no I/O."""
