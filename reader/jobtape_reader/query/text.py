"""Small helpers for the text of answers."""


def truncated(text: str, limit: int) -> str:
    """Return the first `limit` characters, followed by [...] if there were more."""
    return text if len(text) <= limit else f"{text[:limit]} [...]"


def capitalized(text: str) -> str:
    """Return the text with its first letter in upper case. Unlike str.capitalize, keep the rest."""
    return text[:1].upper() + text[1:]
