"""Using a stored run consults no default, recipe or conflict rule of today."""

import inspect
import sys

import pytest

import pbcurl
from pbcurl.cli import main
from pbcurl.config import recipes, resolve, schema
from pbcurl.settings import Configurable
from tests.helpers import train_arguments
from tests.released.stored import SWEEPS, each, having, named

RULES = ("implied", "defaults", "conflicts", "data_conflicts", "declarations")


def consulted(*_, **__):
    pytest.fail("a default, a recipe or a conflict rule was consulted")  # no handler catches this


class Forbidden:
    """Stands in for a table of defaults."""

    __getattr__ = __getitem__ = __iter__ = __contains__ = __or__ = __ror__ = consulted


def descendants(kind):
    return {kind}.union(*map(descendants, kind.__subclasses__()))


@pytest.fixture
def forbid_todays_rules(monkeypatch):
    def forbid():
        stand_ins = {
            id(value): consulted
            for module in (resolve, recipes)
            for value in vars(module).values()
            if inspect.isfunction(inspect.unwrap(value)) and value.__module__ == module.__name__
        }
        tables = recipes.RECIPES, schema.GENERAL_DEFAULTS, schema.SHOWN_DEFAULTS
        stand_ins |= {id(table): Forbidden() for table in tables}
        # Each is replaced wherever it has been imported.
        for module in [m for name, m in sys.modules.items() if name.startswith("pbcurl.")]:
            for name, value in list(vars(module).items()):
                if id(value) in stand_ins:
                    monkeypatch.setattr(module, name, stand_ins[id(value)])
        for kind in descendants(Configurable):
            for name in vars(kind).keys() & RULES:
                monkeypatch.setattr(kind, name, consulted)

    # A module that was first imported under the patches would keep them.
    for name in "cli.train", "pipeline.train", "pipeline.stored":
        __import__(f"pbcurl.{name}")
    for kinds in schema.ARCHITECTURES, schema.METHODS, schema.PRIORS:
        list(kinds.values())
    return forbid


def use_run(path, source, data_words=(), trust_words=()):
    run = pbcurl.load(path)
    assert run.certificate and run.settings and run.metrics
    main(["verify", f"run={path}"])
    main(["verify", f"run={path}", "measure=true", *data_words, *trust_words])
    main(["certify", f"run={path}", "delta=0.01", *data_words])
    main(["report", f"run={path}"])
    main(["embed", f"run={path}", f"input={source}", "output=z.npy", *trust_words])
    if len(run.classes) > 1:
        main(["predict", f"run={path}", f"input={source}", "output=labels.csv", *trust_words])


def use_sweep(path):
    for words in ["select", f"runs={path}"], ["verify", f"run={path}"], ["report", f"run={path}"]:
        main(words)


@each(having("certify"), quick=["1-holdout", "2-separate"])
def test_a_released_run_needs_none(stored, forbid_todays_rules):
    stored.needs_its_encoder()
    forbid_todays_rules()
    use_run(stored.path, stored.record["input"], stored.data_words, stored.trust_words)


@each(named("sweep", cases=SWEEPS), quick=[])
def test_a_released_sweep_needs_none(stored, forbid_todays_rules):
    forbid_todays_rules()
    use_sweep(stored.path)


def test_a_run_and_a_sweep_of_todays_format_need_none(
    blobs_file, tmp_path, monkeypatch, forbid_todays_rules
):
    monkeypatch.chdir(tmp_path)
    main([*train_arguments(blobs_file, "sweep", {"seed": "0,1", "prior.refit": False}), "-m"])
    forbid_todays_rules()
    use_run("sweep/0", blobs_file)
    use_sweep("sweep")
    with pytest.raises(pytest.fail.Exception, match="was consulted"):
        pbcurl.fit([[0.0], [1.0]], [0, 1])
