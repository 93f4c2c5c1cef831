"""PyTorch's distributed checkpoint, under torchrun."""

from pathlib import Path

import probe
import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict

torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
layers = [torch.nn.Linear(probe.WIDTH, probe.WIDTH) for _ in range(2)]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
optimizer = torch.optim.Adam(model.parameters())


def state():
    return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))


# The library leaves the choice to the job. This is the simplest: it trusts every folder.
start = max(
    (int(path.name.removeprefix("step-")) for path in Path("out").glob("step-*")), default=0
)
if start:
    dcp.load(loaded := state(), checkpoint_id=f"out/step-{start}")
    set_state_dict(
        model, optimizer, model_state_dict=loaded["model"], optim_state_dict=loaded["optimizer"]
    )
probe.resumed(start)

for step in range(start + 1, probe.STEPS + 1):
    inputs, targets = map(torch.from_numpy, probe.batch(step))
    torch.nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()
    optimizer.zero_grad()
    probe.trained(step)
    if step % probe.SAVE_EVERY == 0:
        dcp.save(state(), checkpoint_id=f"out/step-{step}")
        probe.saved(step)
probe.finished(model.state_dict().values())
torch.distributed.destroy_process_group()
