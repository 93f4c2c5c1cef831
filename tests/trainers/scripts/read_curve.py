"""Prints the steps for which TensorBoard finds a loss below a folder."""

import sys

from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

runs = EventMultiplexer().AddRunsFromDirectory(sys.argv[1]).Reload()
with_loss = [name for name, tags in runs.Runs().items() if "train/loss" in tags["scalars"]]
print(*sorted({point.step for name in with_loss for point in runs.Scalars(name, "train/loss")}))
