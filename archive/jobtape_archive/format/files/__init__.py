"""A job's output files in the store, and their manifest."""
