"""The job of the demo. It fits a line to some shards of CSV, and the seventh has a bad cell."""

import csv
import logging
import time
from pathlib import Path

OUTPUTS = Path("outputs")


def shard(number):
    prices = ["n/a" if (number, row) == (7, 3) else 2 * row for row in range(5)]
    return ["size,price", *(f"{row},{price}" for row, price in enumerate(prices))]


def parse(row):
    return float(row["size"]), float(row["price"])


def train_step(weight, lines):
    pairs = list(map(parse, csv.DictReader(lines)))
    errors = [(weight * size - price, size) for size, price in pairs]
    loss = sum(error**2 for error, _ in errors) / len(errors)
    return weight - 0.01 * sum(error * size for error, size in errors), loss


def save(step, weight):
    folder = OUTPUTS / f"step-{step}"
    folder.mkdir()
    (folder / "model.bin").write_text(f"{weight}\n")
    (folder / "done").touch()


def main():
    logging.basicConfig(format="%(levelname)s %(message)s", level=logging.INFO)
    try:
        weight = float(Path("pretrained.txt").read_text())
    except FileNotFoundError:  # a traceback that is not why the job dies
        logging.exception("No pretrained weights, so training starts from zero")
        weight = 0.0
    for step in range(1, 10):
        weight, loss = train_step(weight, shard(step))
        logging.info("step %d loss %.2f", step, loss)
        with (OUTPUTS / "metrics.txt").open("a") as metrics:
            print(step, loss, file=metrics)
        if step % 3 == 0:
            save(step, weight)
        time.sleep(1)


if __name__ == "__main__":
    main()
