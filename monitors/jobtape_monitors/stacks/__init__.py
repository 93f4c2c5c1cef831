"""Takes the Python stacks of a job that has stalled."""
