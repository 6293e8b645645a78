"""What a risk is a risk on."""

from pbcurl.certify.certificate import Claim
from pbcurl.certify.scopes.base import Scope
from pbcurl.certify.scopes.dependent import Dependent
from pbcurl.certify.scopes.pool import Pool
from pbcurl.certify.scopes.unseen import Unseen
from pbcurl.kinds import Kinds
from pbcurl.settings import DependenceConfig

_KINDS: tuple[type[Scope], ...] = (Unseen, Pool, Dependent)
SCOPES = Kinds("scope", {kind.name: kind for kind in _KINDS})


def scope_of(claim: Claim) -> Scope:
    asserted = DependenceConfig(claim.dependence, claim.layout or "disjoint")  # type: ignore[arg-type]
    return SCOPES[claim.scope](asserted=asserted)
