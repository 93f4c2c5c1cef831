"""Trains a small model with DistributedDataParallel, until one rank goes wrong as it is told to."""

import argparse
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

FEATURES, BATCH, BAD_STEP = 16, 32, 12


class Shard:
    """One rank's share of the data."""

    def __init__(self, fault):
        self.fault = fault
        self.cache = []

    def read(self, step):
        time.sleep(1)
        rows = [[f"{value:.4f}" for value in row] for row in torch.randn(BATCH, FEATURES).tolist()]
        if step == BAD_STEP:
            if self.fault == "exception":
                rows[7][3] = "N/A"
            while self.fault == "memory":
                self.cache.append(torch.ones(2**22))
                time.sleep(0.02)
            while self.fault == "hang":
                time.sleep(60)
        return rows


def parse_row(row):
    return [float(field) for field in row]


def load_batch(shard, step):
    inputs = torch.tensor([parse_row(row) for row in shard.read(step)])
    return inputs, inputs.sum(dim=1, keepdim=True)


def train_step(model, optimizer, shard, step):
    inputs, targets = load_batch(shard, step)
    loss = nn.functional.mse_loss(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--timeout", type=int, default=1800)
    parser.add_argument("--log-all-ranks", action="store_true")
    parser.add_argument("--fault", choices=["exception", "memory", "hang"])
    parser.add_argument("--fault-rank", type=int)
    args = parser.parse_args()

    dist.init_process_group("gloo", timeout=timedelta(seconds=args.timeout))
    rank = dist.get_rank()
    torch.manual_seed(rank)
    layers = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 1))
    model = DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    shard = Shard(args.fault if rank == args.fault_rank else None)

    for step in range(1, args.steps + 1):
        loss = train_step(model, optimizer, shard, step)
        if args.log_all_ranks or rank == 0:
            print(f"step {step}/{args.steps} loss {loss:.4f}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
