"""The sidecar, which records one pod until its job ends."""
