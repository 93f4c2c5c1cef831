"""What a run has stored of its output files and checkpoints."""
