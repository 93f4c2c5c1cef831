"""DeepSpeed with ZeRO stage 1, under torchrun."""

import deepspeed
import probe
import torch

deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # plain gloo needs no compiler
deepspeed.init_distributed("gloo")
torch.manual_seed(0)
model = torch.nn.Linear(probe.WIDTH, probe.WIDTH)
config = {
    "train_micro_batch_size_per_gpu": 8,
    "zero_optimization": {"stage": 1, "reduce_bucket_size": 1e5},
}
optimizer = torch.optim.Adam(model.parameters())
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
engine.load_checkpoint("out")
probe.resumed(engine.global_steps)

for step in range(engine.global_steps + 1, probe.STEPS + 1):
    inputs, targets = map(torch.from_numpy, probe.batch(step))
    engine.backward(torch.nn.functional.mse_loss(engine(inputs), targets))
    engine.step()
    probe.trained(step)
    if step % probe.SAVE_EVERY == 0:
        engine.save_checkpoint("out")
        probe.saved(step)
probe.finished(model.state_dict().values())
torch.distributed.destroy_process_group()
