"""Injects manifests, looks for what would stand in their way, and creates them."""
