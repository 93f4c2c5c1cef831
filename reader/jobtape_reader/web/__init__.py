"""Shows runs as web pages: the offline report, and the viewer, which share their templates."""
