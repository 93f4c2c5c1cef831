"""The source that reads a log from the node's own files."""
