"""What the samples, the stalls and the stacks add to an answer."""
