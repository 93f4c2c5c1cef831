"""Finds runs, and reads their pods, logs, objects and files."""
