"""Mirrors a job's files, and publishes its checkpoints as whole sets."""
