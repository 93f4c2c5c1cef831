"""Kubernetes objects and events in the store."""
