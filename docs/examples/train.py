"""The researcher's guide runs this. It learns the price of a unit of size, one row at a time."""

import csv
import time
from pathlib import Path

OUTPUTS = Path("/outputs")


def load_checkpoint():
    """Return the step and the weight of the newest finished checkpoint, or zeros."""
    steps = [int(done.parent.name.removeprefix("step-")) for done in OUTPUTS.glob("step-*/done")]
    if not steps:
        return 0, 0.0
    return max(steps), float((OUTPUTS / f"step-{max(steps)}/weight.txt").read_text())


def save_checkpoint(step, weight):
    folder = OUTPUTS / f"step-{step}"
    folder.mkdir()
    (folder / "weight.txt").write_text(f"{weight}\n")
    (folder / "done").touch()  # last, so that it marks the checkpoint as finished


def main():
    rows = list(csv.DictReader(Path("/app/prices.csv").read_text().splitlines()))
    steps_done, weight = load_checkpoint()
    print(f"starting after step {steps_done}")
    for step, row in enumerate(rows[steps_done:], start=steps_done + 1):
        size, price = float(row["size"]), float(row["price"])
        error = weight * size - price
        weight -= 0.05 * error * size
        print(f"step {step} loss {error**2:.2f}")
        if step % 2 == 0:
            save_checkpoint(step, weight)
        time.sleep(0.5)
    (OUTPUTS / "model.txt").write_text(f"price = {weight:.2f} * size\n")


if __name__ == "__main__":
    main()
