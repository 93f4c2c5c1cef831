"""Injects manifests, checks for problems that would block them, and creates them."""
