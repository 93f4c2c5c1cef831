"""Follows a submitted workload to its end, through the API server."""
