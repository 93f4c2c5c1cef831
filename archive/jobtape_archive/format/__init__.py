"""What is stored under which key; docs/format.md defines it."""
