"""Adds the sidecar to manifests. This package does no I/O."""
