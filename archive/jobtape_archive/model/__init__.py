"""Pods, containers, replicas and runs, and the rules about them. It does no I/O."""
