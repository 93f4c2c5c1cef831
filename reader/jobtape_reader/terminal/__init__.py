"""Shows the readers' answers as text."""
