"""The time of a training step, beside PyTorch's if that is installed and sees the same device."""

import importlib.util
from functools import partial

import jax
import numpy as np

from experiments.benchmark.steps import PaperSteps, PriorSteps, random_data
from experiments.benchmark.timing import in_turns, spread


def jobs():
    """By name, functions that each time one kind of step."""
    on_cpu = jax.default_backend() == "cpu"
    frames, images = random_data((22,), 102_600, 95), random_data((32, 32, 3), 5000, 100)
    steps, found = 2 if on_cpu else 20, {}
    for precision in "float32", "bfloat16":
        setting = f"compute.precision={precision}"
        found[f"paper_mlp, {precision}"] = partial(_paper, 100, frames, "paper_auslan", setting)
        found[f"paper_cnn, {precision}"] = partial(
            _paper, steps, images, "paper_cifar100_long", setting
        )
        for batch in (192,) if on_cpu else (192, 768):
            resnet = {"model.name": "resnet", "prior.batch": batch, "compute.precision": precision}
            found[f"resnet, {precision}, batch {batch}"] = partial(_prior, steps, images, resnet)
    repeatable = {"model.name": "resnet", "prior.batch": 192, "compute.deterministic": True}
    if jax.default_backend() == "gpu":
        found["resnet, deterministic, batch 192"] = partial(_prior, steps, images, repeatable)
    return found


def _paper(steps, dataset, *preset):
    ours = PaperSteps(dataset, *preset)
    runners = {"pbcurl": partial(ours.run, steps)}
    if device := _torch_device():
        from experiments.benchmark.comparison import runner

        runners["pytorch"] = runner(ours, steps, device)
    return _timed(steps, runners)


def _prior(steps, dataset, settings):
    return _timed(steps, {"pbcurl": partial(PriorSteps(dataset, settings).run, steps)})


def _timed(steps, runners):
    times = in_turns(3, **runners)
    return {f"{name}_ms": spread(np.divide(taken, steps) * 1e3) for name, taken in times.items()}


def _torch_device():
    if not importlib.util.find_spec("torch"):
        return None
    import torch

    devices = {"cpu": "cpu", "gpu": "cuda" if torch.cuda.is_available() else None}
    return devices.get(jax.default_backend())
