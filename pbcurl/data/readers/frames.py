"""Data frames of any library, and lists of texts, as pandas frames."""

from typing import Any

import pandas as pd

TEXT = "text"  # the column that a list of texts becomes


def is_texts(x: Any) -> bool:
    """Whether it is a list, a series or an array with one text for each example."""
    flat = isinstance(x, list | tuple) or len(getattr(x, "shape", ())) == 1
    return flat and isinstance(next(iter(x), None), str)


def as_frame(x: Any, text: str) -> pd.DataFrame | None:
    """Convert a frame of any library, or texts to a column named `text`. Else return None."""
    if is_texts(x):
        return x.to_frame(text) if isinstance(x, pd.Series) else pd.DataFrame({text: list(x)})
    if hasattr(x, "to_pandas") and hasattr(x, "columns"):
        x = x.to_pandas()
    return x if isinstance(x, pd.DataFrame) else None
