"""What the recorders and the readers share: the model, the store and the archive's format."""
