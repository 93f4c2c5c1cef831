"""The loops that record: the sidecar, the collector and a local run."""
