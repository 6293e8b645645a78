"""Time both libraries in turn, print the table, and write results/benchmark.json."""

import statistics
import time
import timeit

import jax
import numpy as np
import torch
from rich.console import Console
from rich.table import Table

from experiments.benchmark.paper_step import PaperStep, random_data
from experiments.common import machine, save

TARGETS = {"mlp_step": 5, "cnn_images": 1, "cnn_epoch": 10}
TOLERANCE = {"objective": 1e-4, "gradient": 1e-2}
CIFAR_IMAGES = 50_000
# Multiply-adds of the direct method: forward, weight gradients, and input gradients after layer 1.
MLP_FLOPS = 2 * (2 * 22 * 50 + 3 * 50 * 50)
CNN_FLOPS = 2 * (2 * 30**2 * 75 * 64 + 3 * 12**2 * 1600 * 64 + 3 * 1600 * 100)


def medians(rounds, *functions):
    """Each function's median time. They take turns, so a noisy spell falls on all alike."""
    times = [[] for _ in functions]
    for _ in range(1 + rounds):
        for function, taken in zip(functions, times, strict=True):
            time.sleep(0.1)  # lets the other library's spinning threads fall asleep
            began = time.perf_counter()
            function()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in times]  # the first round warms up


def matmul_peak():
    """The best FLOP/s that either library reaches on a large float32 product."""
    a = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    ours, theirs, product = jax.device_put(a), torch.tensor(a), jax.jit(lambda a: a @ a)
    products = lambda: product(ours).block_until_ready(), lambda: theirs @ theirs
    return 2 * 2048**3 / min(min(timeit.repeat(f, number=1, repeat=20)) for f in products)


def checked(step, agreement, name):
    agreement[name] = dict(zip(TOLERANCE, step.disagreement(), strict=True))
    if any(not gap <= TOLERANCE[what] for what, gap in agreement[name].items()):
        raise SystemExit(f"the two {name} steps differ: {agreement[name]}")
    return step


def measure(agreement):
    """For each name: its unit, then seconds and FLOPs for one unit in pbcurl and in PyTorch."""
    mlp = checked(PaperStep(random_data((22,), 102_600, 95), "paper_auslan"), agreement, "mlp")
    ours, theirs = medians(15, lambda: mlp.run(1000), mlp.runner_for_reference(300))
    flops = 1100 * MLP_FLOPS
    rows = {"mlp_step": ("step", ours / 1000, theirs / 300, flops, flops)}

    images = random_data((32, 32, 3), 5000, 100)
    small = PaperStep(
        images, "paper_cifar100_long", "posterior.batches=fixed", "posterior.batch=10"
    )
    paper = PaperStep(images, "paper_cifar100_long", "posterior.batches=fixed")
    in_batch = PaperStep(images, "paper_cifar100_long")
    checked(small, agreement, "cnn")
    times = medians(
        9,
        lambda: small.run(10),
        small.runner_for_reference(10),
        lambda: paper.run(1),
        paper.runner_for_reference(1),
        lambda: in_batch.run(10),
    )
    # Each library is credited with its better batch size, 110 images or the paper's 1,100.
    ours, theirs = min(times[0], times[2]) / 1100, min(times[1], times[3]) / 1100
    rows["cnn_images"] = ("image", ours, theirs, CNN_FLOPS, CNN_FLOPS)
    epoch, flops = times[4] / (10 * in_batch.anchors) * CIFAR_IMAGES, CIFAR_IMAGES * CNN_FLOPS
    rows["cnn_epoch"] = ("epoch", epoch, theirs * 11 * CIFAR_IMAGES, flops, 11 * flops)
    return rows


def main():
    agreement = {}
    rows, peak = measure(agreement), matmul_peak()
    table = Table("name", "pbcurl", "PyTorch", "ratio", "target", "of peak", "PyTorch's")
    ratios, details = {}, {}
    for name, (unit, ours, theirs, our_flops, their_flops) in rows.items():
        ratios[name] = round(theirs / ours, 2)
        shares = our_flops / ours / peak, their_flops / theirs / peak
        details[name] = {
            "unit": unit,
            "seconds": {"pbcurl": ours, "pytorch": theirs},
            "share_of_peak": {"pbcurl": shares[0], "pytorch": shares[1]},
        }
        times = (f"{t:.0f} s" if t > 10 else f"{t * 1e3:.3f} ms" for t in (ours, theirs))
        cells = f"{ratios[name]:.2f}×", f"{TARGETS[name]}×", *(f"{s:.0%}" for s in shares)
        table.add_row(name, *times, *cells)
    Console().print(table)
    print(f"Matmul peak: {peak / 1e9:.0f} GFLOP/s, on {machine()}.")
    print("cnn_epoch's gain is the algorithm's: an image is embedded once an epoch, not 11 times.")
    setting = {"machine": f"{machine()}, torch {torch.__version__}", "peak_gflops": peak / 1e9}
    save("benchmark", {"ratios": ratios, "details": details, "agreement": agreement} | setting)


if __name__ == "__main__":
    main()
