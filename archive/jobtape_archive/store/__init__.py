"""Bytes by key, in a folder, S3, GCS, Azure or any fsspec file system."""
