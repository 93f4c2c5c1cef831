"""One HTML page about a run. It needs no network, and has a bounded size."""
