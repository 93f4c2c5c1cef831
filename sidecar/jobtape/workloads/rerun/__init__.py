"""Makes a new workload out of a recorded one."""
