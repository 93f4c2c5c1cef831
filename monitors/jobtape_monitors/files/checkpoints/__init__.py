"""Publishes each checkpoint as a whole, and deletes old ones."""
