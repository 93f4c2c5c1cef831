"""Errors that a user sees. Each message names the cause and the remedy."""


class JobtapeError(Exception):
    """Something failed. A command prints the message and exits 1."""

    exit_code = 1


class UsageError(JobtapeError, ValueError):
    """The call or its input is wrong. A command prints the message and exits 2."""

    exit_code = 2
