"""The Python API. Requests run on their own event loop, so it also works in a notebook."""
