"""A container's log in the store: segments, and the links that say how whole it is."""
