"""All that a recipe may know of the data: its form and its counts, taken as known beforehand."""

from dataclasses import dataclass

from pbcurl.data.axes import SMALLEST_SIDE

_EMBEDDING_WIDTHS = range(128, 4097)  # rows of this width are taken for embeddings


@dataclass(frozen=True)
class DataProfile:
    shape: tuple[int, ...]  # of one example
    units: int
    labelled: bool
    grouped: bool
    spanning: bool  # whether some group has rows of several classes
    classes: int = 1
    mixed: bool = False  # whether it is a table with categories or dates
    validates: bool = True  # whether the prior split has room for a validation share

    @property
    def rows(self) -> int:
        """A guess. The true number would tell a recipe the sizes of the bound split's groups."""
        return self.units * (10 if self.grouped else 1)

    @property
    def images(self) -> bool:
        return len(self.shape) == 3 and min(self.shape[:2]) >= SMALLEST_SIDE

    @property
    def wide(self) -> bool:
        return len(self.shape) == 1 and self.shape[0] in _EMBEDDING_WIDTHS and not self.mixed
