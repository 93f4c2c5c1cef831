"""The admission webhook, which injects workloads as they are created."""
