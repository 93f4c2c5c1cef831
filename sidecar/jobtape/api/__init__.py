"""The Python API for reading. It works in a notebook too: requests run on a loop of their own."""
