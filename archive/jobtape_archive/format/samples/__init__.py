"""Series of resource use; see docs/format-samples.md."""
