"""Judges, while a run goes on, whether it has stalled."""
