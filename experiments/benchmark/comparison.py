"""PyTorch's side of the paper's step, and the check that it computes what pbcurl's does."""

import jax
import numpy as np
import torch

from experiments.benchmark import reference
from pbcurl.learn.batches import Batch
from pbcurl.learn.noise import training_noise
from pbcurl.models.network import CENTRE, SCALE

TOLERANCE = {"objective": 1e-4, "gradient": 1e-2}


def reference_for(ours, device="cpu"):
    x, weights = ours.stage.constants["x"], ours.prior.weights
    forward = reference.cnn if x.ndim == 4 else reference.mlp
    x = (x - weights[CENTRE]) / weights[SCALE]
    return reference.Reference(forward, ours.prior.gaussian.mean, x, ours.config, device)


def runner(ours, steps, device="cpu"):
    """A function that takes so many steps in PyTorch, on our batches, and waits for the last."""
    theirs = reference_for(ours, device)
    rows = torch.tensor(ours.stage.batches.take(0, steps).rows, device=device).long()
    return lambda: [theirs.step(batch) for batch in rows][-1].item()


def disagreement(ours):
    """The relative differences in objective and gradient, on the same tuples and noise."""
    rng, stage = np.random.default_rng(1), ours.stage
    start = stage.start.params
    params = {k: np.float32(0.01 * rng.standard_normal(np.shape(v))) for k, v in start.items()}
    batch = Batch(*(part[0] for part in stage.batches.take(0, 1)))
    differentiate = jax.jit(jax.value_and_grad(stage.stepper.objective, has_aux=True))
    (value, _), gradients = differentiate(params, {}, ours.constants, batch)

    def named(flat):
        return ours.training.named(np.asarray(flat))

    theirs = reference_for(ours)
    pairs = {"shift": theirs.mean, "widen": theirs.log_std}
    with torch.no_grad():
        theirs.prior_log_std += float(params["widen_prior"])
        for key, tensors in pairs.items():
            for name, change in named(params[key]).items():
                tensors[name] += reference.to_torch(change)
    noise = named(training_noise(batch.key, len(params["shift"])))
    noise = {name: reference.to_torch(array) for name, array in noise.items()}
    their_value = theirs.objective(torch.tensor(batch.rows).long(), noise)
    their_value.backward()

    gaps = [_gap(gradients["widen_prior"], theirs.prior_log_std.grad.numpy())]
    for key, tensors in pairs.items():
        for name, gradient in named(gradients[key]).items():
            gaps.append(_gap(gradient, reference.from_torch(tensors[name].grad)))
    return {"objective": _gap(value, their_value.item()), "gradient": max(gaps)}


def _gap(ours, theirs):
    return float(np.linalg.norm(np.asarray(ours) - theirs) / np.linalg.norm(theirs))
