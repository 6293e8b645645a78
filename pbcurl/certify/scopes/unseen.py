"""New units. The tuple law draws distinct units from a bound split that the prior never saw."""

from pbcurl.certify.certificate import Claim, Population
from pbcurl.certify.scopes.base import UNTUNED, Independence, Scope, class_weights_in_words
from pbcurl.notes import Note


class Unseen(Scope):
    name = "unseen"
    provides = (Independence.DRAWS, Independence.UNITS)

    def assumptions(self, data: Population, needs: Independence) -> list[Note]:
        unit = data.unit
        alike = f"new {unit}s"
        if len(data.bound_units) > 1:
            alike += " of one class each, class by class" if data.grouped else ", class by class"
        text = (
            f"The {unit}s of the bound split are independent of one another and of everything the "
            f"prior saw, and are distributed like {alike}."
        )
        return [Note(text, "independent-units"), UNTUNED]

    def about(self, claim: Claim, data: Population) -> str:
        sizes = f" (each {data.unit} counting once, whatever its size)" if data.grouped else ""
        weights = class_weights_in_words(claim, data)
        if data.rare_classes and not claim.rare and claim.class_ is None:
            weights += f", in the {len(data.classes):,} classes that have several {data.unit}s"
        return f"on new {data.unit}s like those of {data.name}{sizes}{weights}"
