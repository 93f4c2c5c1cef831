"""JAX, with Orbax's CheckpointManager."""

import os

import jax
import orbax.checkpoint as ocp
import probe


@jax.jit
def train(state, inputs, targets):
    slope = jax.grad(lambda weights: ((inputs @ weights - targets) ** 2).mean())(state["weights"])
    momentum = 0.9 * state["momentum"] + slope
    return {"weights": state["weights"] - 0.1 * momentum, "momentum": momentum}


weights = jax.random.normal(jax.random.key(0), (probe.WIDTH, probe.WIDTH))
state = {"weights": weights, "momentum": jax.numpy.zeros_like(weights)}
options = ocp.CheckpointManagerOptions(max_to_keep=2)
with ocp.CheckpointManager(os.path.abspath("out"), options=options) as manager:
    if start := manager.latest_step() or 0:
        state = manager.restore(start, args=ocp.args.StandardRestore(state))
    probe.resumed(start)

    for step in range(start + 1, probe.STEPS + 1):
        state = train(state, *probe.batch(step))
        probe.trained(step)
        if step % probe.SAVE_EVERY == 0:
            manager.save(step, args=ocp.args.StandardSave(state))
            manager.wait_until_finished()
            probe.saved(step)
probe.finished([state["weights"]])
