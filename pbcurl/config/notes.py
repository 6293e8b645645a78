"""What a certificate takes on trust because of its settings, and what they make doubtful."""

from dataclasses import asdict

from pbcurl.certify.certificate import Population
from pbcurl.certify.theorems import THEOREMS
from pbcurl.config.schema import Config
from pbcurl.config.tuned import FEATURES_TUNED_ON, TUNED_ON
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.notes import Note


def assumptions(config: Config, data: Population) -> list[Note]:
    stated = config.scope_rules.assumptions(data, THEOREMS[config.theorem].needs)
    # Users cannot know the bound split, so they vouch for all the data.
    brought = {
        "own-model": ("your model, and the weights it came with,", config.model.name == "custom"),
        "own-embeddings": ("whatever made these embeddings", config.model.name == "identity"),
        "pretrained": (f"the pretrained encoder {config.data.encoder}", bool(config.data.encoder)),
        "own-loss": ("your loss function", config.has_own_loss),
    }
    unseen = "never saw the bound split, which is a random part of this data"
    if not config.splits_data:
        unseen = "never saw the tuples that are measured"
    stated += [
        Note(f"You assert that {what} {unseen}.", id)
        for id, (what, applies) in brought.items()
        if applies
    ]
    if LAWS[config.tuples].on_views:
        used = ", ".join(f"{key}={value}" for key, value in asdict(config.augment).items() if value)
        text = f"A view is made with {used}, after standardising by the prior split."
        stated.append(Note(text, "views"))
    if config.data.name in TUNED_ON and config.splits_data:
        text = (
            "The default settings were developed on this data set, inside its default prior split."
        )
        stated.append(Note(text, "developed-here"))
    return stated


def doubts(config: Config) -> list[Note]:
    """Warnings that an assumption is known to be false. A selection with one is not certified."""
    fixed = config.model.name == "features" and not LEARNERS[config.prior.name].reads_data
    shares = FEATURES_TUNED_ON if fixed else TUNED_ON
    found, tuned_on = config.scope_rules.warnings(config.data.name), shares.get(config.data.name)
    if not config.splits_data or tuned_on is None:
        return found
    if config.split_seed == 0 and config.prior.share >= tuned_on and config.rho != "population":
        return found
    text = (
        f"The defaults for {config.data.name} were tuned on the first {tuned_on:.0%} of each class "
        "at split_seed=0. Another split_seed or rho=population deals the split anew, as editing "
        "the data would, and a lower prior.share shortens it. So some of that data is in the "
        "bound split, and no share of δ pays for that."
    )
    return [Note(text, "tuned-on-bound-split"), *found]
