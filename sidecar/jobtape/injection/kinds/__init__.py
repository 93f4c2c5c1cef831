"""The kinds of workload, and what each one's operator does to its pods."""
