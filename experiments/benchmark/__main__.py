"""Time both libraries in turn, print the table, and write results/benchmark.json."""

import timeit
from typing import NamedTuple

import jax
import numpy as np
import torch
from rich.console import Console
from rich.table import Table

from experiments.benchmark.comparison import TOLERANCE, disagreement, runner
from experiments.benchmark.steps import PaperSteps, random_data
from experiments.benchmark.timing import in_turns, spread
from experiments.common import machine, save

CIFAR_IMAGES = 50_000
# Multiply-adds of the direct method: forward, weight gradients, and input gradients after layer 1.
MLP_FLOPS = 2 * (2 * 22 * 50 + 3 * 50 * 50)
CNN_FLOPS = 2 * (2 * 30**2 * 75 * 64 + 3 * 12**2 * 1600 * 64 + 3 * 1600 * 100)


class Row(NamedTuple):
    """One unit of work: its seconds in each round, and its operations, in either library."""

    unit: str
    ours: np.ndarray
    theirs: np.ndarray
    our_flops: float
    their_flops: float


def matmul_peak():
    """The best FLOP/s that either library reaches on a large float32 product."""
    a = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    ours, theirs, product = jax.device_put(a), torch.tensor(a), jax.jit(lambda a: a @ a)
    products = lambda: product(ours).block_until_ready(), lambda: theirs @ theirs
    return 2 * 2048**3 / min(min(timeit.repeat(f, number=1, repeat=20)) for f in products)


def checked(steps, agreement, name):
    agreement[name] = disagreement(steps)
    if any(not gap <= TOLERANCE[what] for what, gap in agreement[name].items()):
        raise SystemExit(f"the two {name} steps differ: {agreement[name]}")
    return steps


def mlp_rows(agreement):
    mlp = checked(PaperSteps(random_data((22,), 102_600, 95), "paper_auslan"), agreement, "mlp")
    times, flops = in_turns(15, ours=lambda: mlp.run(1000), theirs=runner(mlp, 300)), MLP_FLOPS
    ours, theirs = times["ours"] / 1000, times["theirs"] / 300
    return {"mlp_step": Row("step", ours, theirs, 1100 * flops, 1100 * flops)}


def cnn_rows(agreement):
    images, preset = random_data((32, 32, 3), 5000, 100), "paper_cifar100_long"
    small = PaperSteps(images, preset, "posterior.batches=fixed", "posterior.batch=10")
    paper = PaperSteps(images, preset, "posterior.batches=fixed")
    in_batch = checked(PaperSteps(images, preset), agreement, "cnn_in_batch")
    checked(small, agreement, "cnn")
    times = in_turns(
        9,
        our_small=lambda: small.run(10),
        their_small=runner(small, 10),
        our_paper=lambda: paper.run(1),
        their_paper=runner(paper, 1),
        our_in_batch=lambda: in_batch.run(10),
        their_in_batch=runner(in_batch, 10),
    )
    # Each library is credited with its better batch size, 110 images or the paper's 1,100.
    ours = min(times["our_small"], times["our_paper"], key=np.median) / 1100
    theirs = min(times["their_small"], times["their_paper"], key=np.median) / 1100
    epochs, flops = 10 * in_batch.anchors / CIFAR_IMAGES, CIFAR_IMAGES * CNN_FLOPS
    our_epoch, their_epoch = times["our_in_batch"] / epochs, times["their_in_batch"] / epochs
    return {
        "cnn_images": Row("image", ours, theirs, CNN_FLOPS, CNN_FLOPS),
        "cnn_in_batch": Row("epoch", our_epoch, their_epoch, flops, flops),
        "cnn_epoch": Row("epoch", our_epoch, theirs * 11 * CIFAR_IMAGES, flops, 11 * flops),
    }


def main():
    agreement = {}
    rows, peak = mlp_rows(agreement) | cnn_rows(agreement), matmul_peak()
    table = Table("name", "pbcurl", "PyTorch", "ratio", "its range", "of peak", "PyTorch's")
    ratios, details = {}, {}
    for name, row in rows.items():
        ours, theirs = np.median(row.ours), np.median(row.theirs)
        ratios[name], by_round = round(theirs / ours, 2), spread(row.theirs / row.ours)
        shares = row.our_flops / ours / peak, row.their_flops / theirs / peak
        details[name] = {
            "unit": row.unit,
            "seconds": {"pbcurl": ours, "pytorch": theirs},
            "ratio_by_round": by_round,
            "share_of_peak": {"pbcurl": shares[0], "pytorch": shares[1]},
        }
        times = (f"{t:.0f} s" if t > 10 else f"{t * 1e3:.3f} ms" for t in (ours, theirs))
        ratio = f"{ratios[name]:.2f}×", "{least:.2f} to {most:.2f}".format(**by_round)
        table.add_row(name, *times, *ratio, *(f"{share:.0%}" for share in shares))
    Console().print(table)
    print(f"Matmul peak: {peak / 1e9:.0f} GFLOP/s, on {machine()}.")
    print("cnn_epoch's gain is the algorithm's: an image is embedded once an epoch, not 11 times.")
    print("cnn_in_batch gives PyTorch the same algorithm.")
    setting = {"machine": f"{machine()}, torch {torch.__version__}", "peak_gflops": peak / 1e9}
    save("benchmark", {"ratios": ratios, "details": details, "agreement": agreement} | setting)


if __name__ == "__main__":
    main()
