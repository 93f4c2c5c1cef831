"""Finds the tracebacks of any language, each as one unit."""
