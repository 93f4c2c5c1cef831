"""Samples the CPU, memory, disks and GPUs that a pod uses."""
