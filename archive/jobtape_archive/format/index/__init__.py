"""The index, which saves readers from reading every run. It can be rebuilt from the runs."""
