"""Keeps track of when a pod last made progress, and of its rhythm."""
