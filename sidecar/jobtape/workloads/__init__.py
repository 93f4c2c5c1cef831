"""All that changes a cluster: `submit`, `stop`, `rerun` and the admission webhook."""
