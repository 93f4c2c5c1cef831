"""Two ranks, of which the second stops in `read_batch` until the file `go` exists.

They come from a launcher, or from this script if it is given `spawn` or `lightning`.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

RANKS, STEPS = 2, 12


def read_batch(rank, step):
    if rank == 0:
        print(f"step {step}", flush=True)
    while rank == 1 and step == STEPS // 2 and not os.path.exists("go"):
        time.sleep(0.2)


def train(rank):
    dist.init_process_group("gloo", rank=rank, world_size=RANKS)
    for step in range(STEPS):
        read_batch(rank, step)
        dist.all_reduce(torch.ones(1))
    dist.destroy_process_group()


def train_with_lightning():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, step):
            read_batch(self.global_rank, step)
            return self.layer(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    loader = torch.utils.data.DataLoader(torch.ones(RANKS * STEPS, 4), num_workers=1)
    trainer = lightning.Trainer(devices=RANKS, strategy="ddp", max_epochs=1, barebones=True)
    trainer.fit(Model(), loader)


if __name__ == "__main__":
    if "spawn" in sys.argv:
        torch.multiprocessing.spawn(train, nprocs=RANKS)
    elif "lightning" in sys.argv:
        train_with_lightning()
    else:
        train(int(os.environ["RANK"]))
