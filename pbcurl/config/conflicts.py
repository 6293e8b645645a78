"""Settings that are valid alone, but not together or not for this data."""

import json
from collections.abc import Iterator
from itertools import chain

from pbcurl.bounds import grid_index, grid_log_std
from pbcurl.certify.risks import CHOICES, named_kinds, primary_labels
from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.terms import Subject
from pbcurl.certify.theorems import THEOREMS
from pbcurl.config.profile import DataProfile
from pbcurl.config.recipes import MOST_LINEAR_CLASSES
from pbcurl.config.schema import Config
from pbcurl.data.laws import LAWS
from pbcurl.errors import ConfigError
from pbcurl.learn.priors import LEARNERS

_DEFAULT = Config()
_SOURCES = {"arrays": "FILE.npz", "table": "FILE.csv", "images": "FOLDER"}
_OF_COLUMNS = ("label", "group", "columns", "drop", "categories", "text")
_READ_BY = {"test_path": ("table", "images"), "test_share": (*_SOURCES, "python")}
_READ_BY |= dict.fromkeys(_OF_COLUMNS, ("table", "python"))
_READ_BY |= {"size": ("images",), "folders": ("images",), "encoder": ("table", "python", "images")}


def check_conflicts(config: Config, data: DataProfile | None) -> None:
    found = [check(config) for check in (_of_source, _of_model, _of_prior, _of_training)]
    found += [_of_claims(config), _of_compute(config), _of_law(config), _of_uses(config, data)]
    if data:
        found = [_with_labels(config, data), *found, _with_shape(config, data)]
    for conflict in chain(*found):
        raise ConfigError(conflict)


def _of_source(config: Config) -> Iterator[str]:
    data = config.data
    if data.name in _SOURCES and not data.path:
        yield f"data={data.name} needs data.path={_SOURCES[data.name]}."
    if data.name not in _SOURCES and data.path:
        yield (
            f"data={data.name} does not read data.path. Set data=table, data=arrays or "
            "data=images, or else data.root."
        )
    for key, readers in _READ_BY.items():
        if getattr(data, key) != getattr(_DEFAULT.data, key) and data.name not in readers:
            yield f"data={data.name} does not read data.{key}."
    if data.name != "images" and bool(data.encoder) != bool(data.text):
        yield "data.encoder embeds the column that data.text names, so the two go together."
    if data.encoder and data.size != _DEFAULT.data.size:
        yield "data.encoder takes images at its own size, so leave data.size alone."
    if any(data.folders.count(level) > 1 for level in ("label", "group")):
        yield "data.folders may have label once, and group once. Call any other level other."
    if data.test_order != _DEFAULT.data.test_order and not data.test_share:
        yield "data.test_order has no effect without data.test_share."
    if data.test_path and data.test_share:
        yield "data.test_path and data.test_share both make a test set. Keep one."


def _of_model(config: Config) -> Iterator[str]:
    model = config.model
    brings = model._target_ or model.weights or model.freeze or model.arguments
    if brings and model.name != "custom":
        yield f"model._target_, .weights and .freeze are for your own model, not {model.name}."
    targets = [value for value in (config.loss, config.posterior.objective) if not callable(value)]
    try:
        json.dumps([model.arguments, *targets], allow_nan=False)
    except (TypeError, ValueError):
        yield "the arguments of a _target_ are stored, so they must be numbers, text or lists."
    if model.name == "adapter" and model.dim != _DEFAULT.model.dim:
        yield "model=adapter keeps the width of its input. For model.dim, set model=mlp."
    if model.name == "identity" and config.method != "holdout":
        yield "model=identity has no weights to train, so it needs method=holdout."
    if config.loss == "prototype" and not model.prototypes:
        yield "loss=prototype needs model.prototypes=true."
    if model.prototypes and model.name not in ("mlp", "cnn", "resnet"):
        yield f"model={model.name} has no prototypes. Use model=mlp, cnn or resnet."
    if model.name in ("cnn", "resnet") and len(model.hidden) < 3:
        yield f"model={model.name} needs at least three widths in model.hidden."
    if model.name == "features" and len(model.hidden) not in (1, 2):
        yield "model=features needs model.hidden=[DIRECTIONS], or [FILTERS,DIRECTIONS] for images."
    if model.name.startswith("paper") and len(model.hidden) != 1 + (model.name == "paper_cnn"):
        yield f"model={model.name} has a fixed depth, which model.hidden does not match."


def _of_law(config: Config) -> Iterator[str]:
    law, posterior = config.tuples, config.posterior
    if not LAWS[law].on_labels and config.loss == "prototype":
        yield f"loss=prototype trains on labels, and tuples={law} without them."
    if law == "class" and config.rho == "population":
        yield "rho=population draws no classes, so it has no class law. Leave tuples alone."
    if (LAWS[law].on_views or law == "none") and config.scope_rules.measures_list:
        yield f"tuples={law} needs scope=unseen."
    if law == "none" and (posterior.batches == "fixed" or posterior.validation):
        yield "posterior.batches=fixed and posterior.validation need a tuple law, not tuples=none."
    if LAWS[law].on_views:
        if config.augment == _DEFAULT.augment:
            yield "tuples=augmentation needs views that differ: set augment.noise or another."
        if config.augment.offset:
            yield "augment.offset depends on other units, so tuples=augmentation cannot use it."
        if config.is_baseline:
            yield "a baseline does not augment. For one network trained on views, method=holdout."


def _of_prior(config: Config) -> Iterator[str]:
    prior, learner, model = config.prior, LEARNERS[config.prior.name], config.model.name
    if learner.from_user and model not in ("custom", "identity"):
        yield f"prior={prior.name} takes the weights of your own model, so it needs model._target_."
    if (learner.model == "table") != (model == "table"):
        yield "prior=supervised trains model=table, and no other prior does."
    if learner.model and (config.classifier != "linear" or not LAWS[config.tuples].on_labels):
        yield f"prior={prior.name} needs labels, and classifier=linear."
    if (learner.from_user or model == "identity") and prior.steps != 0:
        yield "prior=given and model=identity train no prior, so leave prior.steps alone."
    if prior.variance == "grid" and grid_index(prior.log_std) < 1:
        yield (
            f"prior.log_std={prior.log_std} is off the grid of prior variances: "
            f"it must be at most {grid_log_std(1):.4f}."
        )
    # Otherwise a sweep over one of these would quietly repeat one run.
    if prior.log_std != _DEFAULT.prior.log_std and prior.variance == "calibrated":
        yield "prior.log_std has no effect without prior.variance=fixed or grid."
    if prior.jitter != _DEFAULT.prior.jitter and prior.variance != "calibrated":
        yield "prior.jitter has no effect without prior.variance=calibrated."
    if prior.zero_mean and (learner.reads_data or prior.variance == "calibrated"):
        yield "prior.zero_mean needs prior=random, and prior.variance=fixed or grid."
    if prior.positives and not LAWS[config.tuples].on_labels:
        yield "prior.positives needs tuples=class."
    if prior.unlabelled and not (learner.label_free and config.splits_data):
        takers = " or ".join(f"prior={name}" for name, kind in LEARNERS.items() if kind.label_free)
        yield f"prior.unlabelled needs {takers}, and a bound split."
    if learner.label_free and config.augment.offset:
        yield f"augment.offset reads labels, and prior={prior.name} does not."
    if config.method == "holdout" and not learner.reads_data:
        yield "method=holdout exports the prior's network, so it needs prior=learned."


def _of_training(config: Config) -> Iterator[str]:
    posterior = config.posterior
    for name, stage in ("prior", config.prior), ("posterior", posterior):
        if stage.steps is None and stage.epochs is None:
            yield f"{name}.steps=null needs {name}.epochs."
    if posterior.lambda_m != _DEFAULT.posterior.lambda_m:
        if posterior.objective != "paper":
            yield "posterior.lambda_m has no effect without posterior.objective=paper."
        if THEOREMS[config.theorem].divergence_name != "kl":
            yield f"posterior.lambda_m has no effect with theorem={config.theorem}."
    if posterior.stop_by and not posterior.validation:
        yield "posterior.stop_by needs posterior.validation, such as 0.1."
    if posterior.validation and config.method == "holdout":
        yield "method=holdout trains no posterior, so it has no use for posterior.validation."
    if posterior.validation and config.loss not in ("logistic", "hinge"):
        yield "posterior.validation measures a loss on margins, so it needs loss=logistic or hinge."
    if config.is_baseline and posterior.layers != "all":
        yield f"method={config.method} trains the whole network, so it needs posterior.layers=all."
    if posterior.batches == "fixed" and config.k is None:
        yield "posterior.batches=fixed needs k, the number of negative blocks in a tuple."
    if posterior.batches == "fixed" and config.loss not in ("logistic", "hinge"):
        yield "posterior.batches=fixed computes only margins, so it needs loss=logistic or hinge."


def _of_compute(config: Config) -> Iterator[str]:
    compute = config.compute
    manual = [compute.coordinator, compute.processes, compute.process_id]
    if any(value is not None for value in manual) and (None in manual or not compute.distributed):
        yield (
            "compute.coordinator, compute.processes and compute.process_id go together, "
            "and with compute.distributed=true."
        )
    if compute.processes and (compute.process_id or 0) >= compute.processes:
        yield "compute.process_id must be below compute.processes."
    if compute.distributed and config.out is None:
        yield "compute.distributed=true needs out=, a folder that every process can read."


def _of_claims(config: Config) -> Iterator[str]:
    scope, theorem = config.scope_rules, THEOREMS[config.theorem]
    for key in "pool_size", "dependence":
        if getattr(config, key) != getattr(_DEFAULT, key) and key not in scope.reads:
            readers = " or ".join(f"scope={name}" for name, s in SCOPES.items() if key in s.reads)
            advice = " For unseen data, only more data raises m." if key == "pool_size" else ""
            yield f"{key} has no effect without {readers}.{advice}"
    if theorem.needs not in scope.provides:
        scopes = " or ".join(f"scope={n}" for n, s in SCOPES.items() if theorem.needs in s.provides)
        yield f"theorem={theorem.name} needs {scopes}."
    reads_data = LEARNERS[config.prior.name].reads_data and not config.is_baseline
    yield from scope.conflicts(config.tuples, config.b, reads_data)
    subjects = {subject for name in theorem.family for subject in THEOREMS[name].subjects}
    if config.method == "holdout" and Subject.PRIOR not in subjects:
        yield f"theorem={theorem.name} bounds a posterior, and method=holdout has none."
    for name in config.claims:
        if not primary_labels([name]):
            yield f"each of claims must be one of {CHOICES}, not {name!r}."
    if (config.transfer or config.claims) and config.is_baseline:
        yield "claims and transfer=true shape a certificate, and a baseline has none."


def _of_uses(config: Config, data: DataProfile | None) -> Iterator[str]:
    kinds, prior = named_kinds(config.claims), config.prior
    if config.gallery != _DEFAULT.gallery and not any(kind.uses_gallery for kind in kinds):
        yield "gallery.size has no effect without a claim on search, such as claims=[miss1]."
    matches = any(kind.uses_threshold for kind in kinds)
    if config.match != _DEFAULT.match and not matches:
        yield "match.rate has no effect without claims=[false_match,false_non_match]."
    if matches and prior.steps != 0 and LEARNERS[prior.name].reads_pairs:
        unseen = "the threshold of matching is set on groups that the prior did not train on"
        if prior.refit or not prior.validation:
            yield f"{unseen}, so it needs prior.refit=false, and prior.validation above 0."
        if data and not data.validates:
            yield f"{unseen}, and the prior split has too few to spare. Raise prior.share."
    if config.classifier == "linear" and data and data.classes > MOST_LINEAR_CLASSES:
        yield f"classifier=linear takes up to {MOST_LINEAR_CLASSES:,} classes. Set classifier=mean."


def _with_labels(config: Config, data: DataProfile) -> Iterator[str]:
    law = config.tuples
    if not data.labelled and (LAWS[law].on_labels or config.method == "supervised"):
        wanted = "method=supervised" if config.method == "supervised" else f"tuples={law}"
        yield f"{wanted} needs labels, and this data has none. Give y, or data.label for a table."
    if not data.labelled and config.classifier == "linear":
        yield "classifier=linear needs labels, and this data has none."
    if data.spanning and (law in ("class", "sequence") or config.rho == "uniform"):
        wanted = "rho=uniform" if config.rho == "uniform" else f"tuples={law}"
        yield (
            f"{wanted} needs each group to lie in one class, and some span several. Leave it "
            "out, or leave the labels out."
        )


def _with_shape(config: Config, data: DataProfile) -> Iterator[str]:
    name, augment = config.model.name, config.augment
    smallest = {"cnn": 16, "resnet": 16, "paper_cnn": 15}.get(name)
    if name == "features" and len(config.model.hidden) > 1:
        smallest = 16
    if smallest and (len(data.shape) != 3 or min(data.shape[:2]) < smallest):
        yield (
            f"model={name} needs images of shape (height, width, channels), at least {smallest} "
            f"pixels a side, and these examples have shape {data.shape}. Use model=mlp."
        )
    for key in "shift", "flip", "crop", "warp", "colour":
        if getattr(augment, key) and len(data.shape) != 3:
            yield f"augment.{key} needs images, not examples of shape {data.shape}."
    if augment.shift and augment.shift >= min(data.shape[:2]):
        yield f"augment.shift={augment.shift} would move the whole image out of its frame."
    if augment.offset and len(data.shape) != 1:
        yield f"augment.offset needs rows of features, not examples of shape {data.shape}."
