import jax
import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.learn.batches import Batch
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.posterior import PosteriorTraining
from pbcurl.learn.prior import Prior
from pbcurl.models.gaussian import Gaussian
from pbcurl.models.network import Network, standardisation
from pbcurl.monitor import Monitor
from pbcurl.pipeline.certification import plan_claims
from pbcurl.pipeline.stages import model_for, prior_task
from pbcurl.streams import Stream
from tests.helpers import settled


@pytest.mark.parametrize(
    ("platform", "model"), [("cuda", "cnn"), ("cuda", "paper_cnn"), ("tpu", "cnn")]
)
def test_steps_lower_for_accelerators_and_only_training_uses_bfloat16(rng, platform, model):
    x = rng.integers(256, size=(60, 16, 16, 3), dtype=np.uint8)
    hidden = [16] * (3 if model == "cnn" else 2)
    settings = {"model.name": model, "model.hidden": hidden}
    config, data = settled(from_arrays(x, np.arange(60) % 3), settings)
    backend = "gpu" if platform == "cuda" else platform
    network = Network(model_for(config, data), 1.0, "bfloat16", backend)
    network.initial |= standardisation(x)
    mean = {name: network.initial[name] for name in network.parameters}
    prior = Prior(network.initial, gaussian=Gaussian(mean, dict.fromkeys(mean, np.array(-4.0))))
    task = prior_task(config, data, network, None, Monitor())
    inputs = data.inputs(config, network, network.initial, 0)
    claim = plan_claims(config, data).claims[0]
    posterior = PosteriorTraining(config.method.posterior, task.contrast, inputs, prior, claim, 0)

    def lowered(function, *arguments):
        return jax.export.export(jax.jit(function), platforms=[platform])(*arguments).mlir_module()

    for stage in (
        ContrastiveTraining(task).stage("prior", task.examples.units, Stream.PRIOR),
        posterior.stage(),
    ):
        batch = Batch(*(part[0] for part in stage.batches.take(0, 1)))
        leaves, layout = jax.tree.flatten((stage.start, stage.constants, batch, stage.rates[0]))

        def step(*leaves, stage=stage, layout=layout):
            return jax.tree.leaves(stage.stepper.step(*jax.tree.unflatten(layout, leaves)))

        program = lowered(step, *leaves)
        assert any("convolution" in line and "bf16" in line for line in program.splitlines())
        assert platform != "cuda" or "select_and_scatter" not in program

    certified = lowered(network.embed, network.initial, x)
    operations = "stablehlo.convolution", "stablehlo.dot_general"
    products = [line for line in certified.splitlines() if any(op in line for op in operations)]
    assert "bf16" not in certified
    assert all(any(op in line for line in products) for op in operations)
    assert all("HIGHEST" in line for line in products)
