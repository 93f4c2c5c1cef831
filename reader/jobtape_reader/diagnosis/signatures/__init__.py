"""Signatures: the messages that jobtape knows, each with what it means and what to do."""
