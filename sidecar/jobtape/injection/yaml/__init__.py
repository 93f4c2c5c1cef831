"""Reads and edits YAML so that the lines which need no change stay as they are."""
