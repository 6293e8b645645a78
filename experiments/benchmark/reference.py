"""The paper's training step in eager PyTorch, written as a careful user would write it.

It embeds a batch's tuples in one forward pass, keeps the data in one tensor, uses the fused Adam
and the channels-last layout, and pools before the ReLU, all of which make it faster.
"""

import math

import numpy as np
import torch
from torch.nn import functional

from pbcurl.bounds.variance_grid import GRID_DENSITY, GRID_TOP


def mlp(w, x):
    hidden = torch.relu(torch.addmm(w["trunk.layers.0.bias"], x, w["trunk.layers.0.kernel"]))
    return torch.addmm(w["head.linear.bias"], hidden, w["head.linear.kernel"])


def cnn(w, x):
    x = x.permute(0, 3, 1, 2)  # channels-last in memory
    for block in "trunk.first", "trunk.second":
        x = functional.conv2d(x, w[f"{block}.conv.kernel"], w[f"{block}.bias"], padding=1)
        x = torch.relu(functional.max_pool2d(x, 3, 2))
    features = x.permute(0, 2, 3, 1).flatten(1)
    return torch.addmm(w["head.linear.bias"], features, w["head.linear.kernel"])


def to_torch(array):
    tensor = torch.tensor(np.asarray(array, np.float32))
    if tensor.ndim < 4:
        return tensor
    return tensor.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)


def from_torch(tensor):
    return (tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor).detach().numpy()


class Reference:
    """A Gaussian posterior over `forward`'s weights, trained on loss + (KL + 2 ln j)/λm."""

    def __init__(self, forward, prior_mean, x, config, device):
        self.forward, self.x, self.config = forward, torch.tensor(x, device=device), config
        halved = config.compute.precision == "bfloat16"
        self.precision = torch.autocast(device, torch.bfloat16, enabled=halved)
        self.prior_mean = {name: to_torch(w).to(device) for name, w in prior_mean.items()}
        self.mean = {name: w.clone().requires_grad_() for name, w in self.prior_mean.items()}
        start = config.prior.settings.log_std
        self.log_std = {n: torch.full_like(w, start).requires_grad_() for n, w in self.mean.items()}
        self.prior_log_std = torch.tensor(start, device=device, requires_grad=True)
        self.count = sum(w.numel() for w in self.mean.values())
        parameters = [*self.mean.values(), *self.log_std.values(), self.prior_log_std]
        self.optimizer = torch.optim.Adam(parameters, config.method.posterior.lr, fused=True)

    def objective(self, rows, noise=None):
        """`rows` is a step's, as pbcurl lays it out."""
        weights, spread, logs = {}, 0, 0
        for name, mean in self.mean.items():
            std = self.log_std[name].exp()
            weights[name] = mean + std * (noise[name] if noise else torch.randn_like(mean))
            spread = spread + ((mean - self.prior_mean[name]) ** 2 + std**2).sum()
            logs = logs + self.log_std[name].sum()
        kl = (spread * torch.exp(-2 * self.prior_log_std) - self.count) / 2
        kl = kl + self.count * self.prior_log_std - logs
        index = GRID_DENSITY * (math.log(GRID_TOP) - 2 * self.prior_log_std)

        in_batch = self.config.method.posterior.batches == "in_batch"
        rows = rows if in_batch else rows.T  # the members come first
        with self.precision:
            z = self.forward(weights, self.x[rows.ravel()]).float().reshape(*rows.shape, -1)
        scores = self._in_batch_scores(z) if in_batch else self._fixed_scores(z)
        loss = (scores.logsumexp(0) - scores[0]).mean() / math.log(2)
        return loss + (kl + 2 * index.log()) / self.config.method.posterior.lambda_m

    def step(self, rows):
        self.optimizer.zero_grad()
        objective = self.objective(rows)
        objective.backward()
        self.optimizer.step()
        return objective.detach()

    def _fixed_scores(self, z):
        """From (members, tuples, dim): each anchor's products with its blocks, positive first."""
        return (z[0] * z[1:].reshape(-1, self.config.law.b, *z.shape[1:]).mean(1)).sum(-1)

    def _in_batch_scores(self, z):
        """From (members, groups, dim): the same, with the k following groups as the negatives."""
        blocks = (z.sum(0) - z) / self.config.law.b
        following = torch.stack([blocks.roll(-s, 1) for s in range(1 + self.config.loss.k)])
        return (z * following).sum(-1)
