"""What the file takes as its input, and which runs cannot have one."""

from dataclasses import dataclass

import numpy as np

from pbcurl.data.coding import Coding
from pbcurl.errors import RunError, first_few
from pbcurl.pipeline.exported import stored_coding
from pbcurl.store.folder import RunFolder

_NOT_NUMBERS = {"category": "categories", "date": "dates", "text": "text"}


@dataclass(frozen=True)
class Input:
    """The file's input is raw examples: the rows of an array, or a table's columns in order."""

    shape: tuple[int, ...]  # of one example
    columns: tuple[str, ...] | None  # a column of lists has a name for each position
    coding: Coding | None

    @classmethod
    def of(cls, folder: RunFolder) -> "Input":
        record = folder.read_record()
        coding = stored_coding(folder)
        if obstacles := _obstacles(coding, record.encoder["name"] if record.encoder else None):
            raise RunError(
                f"{folder.path} cannot be exported, since the file takes only numbers: "
                f"{'; '.join(obstacles)}. Use pbcurl embed and predict, or train on numbers alone "
                "(data.drop=[COLUMN,…] leaves columns out)."
            )
        if coding is None:
            return cls(record.example_shape, record.columns, None)
        names = tuple(
            f"{column.name}[{position}]" if (column.width or 1) > 1 else column.name
            for column in coding.columns
            for position in range(column.width or 1)
        )
        return cls((coding.slots,), names or None, coding)

    @property
    def dtype(self) -> np.dtype:
        """It is float64 only if float32 would blur a column before its offset is subtracted."""
        return np.dtype(np.float64 if self.coding and any(self.coding.offset) else np.float32)

    @property
    def fills(self) -> bool:
        """Whether NaN is allowed, and stands for an empty cell."""
        return bool(self.coding and self.coding.columns)


def _obstacles(coding: Coding | None, encoder: str | None) -> list[str]:
    found = [f"the pretrained encoder {encoder} is no part of the network"] if encoder else []
    for kind, content in _NOT_NUMBERS.items():
        names = [repr(c.name) for c in (coding.columns if coding else ()) if c.kind == kind]
        if len(names) == 1:
            found.append(f"column {names[0]} holds {content}")
        elif names:
            found.append(f"columns {first_few(names, 20)} hold {content}")
    return found
