"""Plans and measurements, with no network."""

from dataclasses import replace

from pbcurl.certify.claim_settings import ClaimSettings, Subject
from pbcurl.certify.claims import Ingredients
from pbcurl.certify.estimate import Estimate, Measurement
from pbcurl.certify.plan import PriorForecast, make_plan
from pbcurl.uses import USES, claimable

KL = ClaimSettings(0.05, "kl")
NO_NATS = {Subject.POSTERIOR: 0, Subject.DRAW: 0}


def measured_as(plan, risk, divergences=NO_NATS):
    found = {c.key: Measurement(Estimate(risk)) for c in plan.measured}
    return Ingredients(found, divergences)


def plan_of(settings, sample, forecast, exported=Subject.DRAW):
    uses = [use(claims=settings.names) for use in USES.values()]
    risks, dropped = claimable(uses, sample, settings.names)
    plan = make_plan(settings, sample, risks, exported, PriorForecast(forecast))
    return replace(plan, dropped=(*dropped, *plan.dropped))
