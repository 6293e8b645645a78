from dataclasses import dataclass, field

import pytest

from pbcurl.errors import ConfigError
from pbcurl.settings import Configurable, KindFiles, adaptive, borrowed, flatten, nested, setting
from pbcurl.settings.values import Count, Proper


@dataclass(frozen=True)
class Inner(Configurable):
    rate: Proper = setting(0.1, "other.rate")


@dataclass(frozen=True)
class Outer(Configurable):
    prefix = "outer."

    size: Count = adaptive(3)
    seed: int = borrowed(0, "seed")
    inner: Inner = field(default_factory=Inner)


SETTINGS = {"outer.size": 5.0, "seed": 2, "other.rate": 0.5}


def test_it_declares_its_own_settings_and_those_of_its_parts_but_none_that_it_borrows():
    declared = {key: (d.default, d.adaptive) for key, d in Outer.declarations().items()}
    assert declared == {"outer.size": (3, True), "other.rate": (0.1, False)}


def test_it_is_made_from_complete_settings_and_never_from_a_default():
    made = Outer.from_settings(SETTINGS)
    assert made == Outer(5, 2, Inner(0.5)) and type(made.size) is int
    with pytest.raises(KeyError, match=r"other\.rate"):
        Outer.from_settings({"outer.size": 5, "seed": 2})
    with pytest.raises(ConfigError, match=r"other\.rate must be a number strictly between"):
        Outer.from_settings(SETTINGS | {"other.rate": 1})


def test_nesting_and_flattening_undo_each_other_and_leave_a_targets_arguments_whole():
    flat = SETTINGS | {"loss": {"_target_": "my.loss", "margin": 1}}
    assert nested(flat)["outer"] == {"size": 5.0} and flatten(nested(flat)) == flat


def test_a_kind_is_found_by_the_name_of_its_file():
    kinds = KindFiles("model", "pbcurl.architectures", ["paper_mlp"])
    assert kinds["paper_mlp"].__name__ == "PaperMlp" and "base" not in kinds
    with pytest.raises(ConfigError, match=r"no model 'base'\. There are paper_mlp"):
        kinds["base"]
