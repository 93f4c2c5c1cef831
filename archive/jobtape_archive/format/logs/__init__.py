"""A container's log in the store: its segments, and the links that say what is missing."""
