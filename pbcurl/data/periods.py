"""Rows that are ordered in time. Each period is a unit, and all of them are one stratum."""

from dataclasses import replace
from typing import Literal

import numpy as np

from pbcurl.data.coding import by_slot
from pbcurl.data.columns import column_values, named_slots, without_columns
from pbcurl.data.dataset import Dataset, Examples
from pbcurl.errors import DataError

Calendar = Literal["month", "week", "day"]

_DAY = 86_400  # seconds
_MONDAY = 4  # the first one, in days since 1970


def in_periods(dataset: Dataset, time: str | None, period: Calendar | int) -> Dataset:
    """Cut the rows into periods of the calendar, in UTC, or of so many rows.

    They are ordered by the column `time`, which is then no feature, or else as they are given.
    """
    slot = None if time is None else _slot(dataset, time, needs_dates=isinstance(period, str))

    def regrouped(examples: Examples) -> Examples:
        times = np.arange(len(examples)) if slot is None else column_values(examples.x, slot)
        if (empty := np.isnan(times)).any():
            raise DataError(
                f"{dataset.name}: column {time!r} has no time at row {empty.argmax()} (counted "
                "from 0). Fill it in, or drop the row."
            )
        unit = np.unique(_period_of(times, period), return_inverse=True)[1]
        return replace(examples, unit=unit, unit_names=None, pooled=True)

    test = regrouped(dataset.test) if dataset.test else None
    cut = replace(dataset, train=regrouped(dataset.train), test=test, unit_name="period")
    if slot is None:
        return cut
    assert dataset.schema is not None
    return without_columns(cut, [by_slot(dataset.schema.columns)[slot].name])


def _slot(dataset: Dataset, time: str, needs_dates: bool) -> int:
    columns = by_slot(dataset.schema.columns) if dataset.schema else []
    slots = named_slots(dataset, time)
    if len(slots) != 1 or columns[slots[0]].kind not in ("date", "number"):
        raise DataError(f"{dataset.name}: data.time={time} must be a column of dates or numbers.")
    if needs_dates and columns[slots[0]].kind != "date":
        raise DataError(
            f"{dataset.name}: column {time!r} holds no dates, so data.period must be a number of "
            "rows, such as 100."
        )
    if len(columns) == 1:
        raise DataError(f"{dataset.name} has no column of features besides {time!r}.")
    return slots[0]


def _period_of(times: np.ndarray, period: Calendar | int) -> np.ndarray:
    """A number for each row's period, which rises with time. Dates are in seconds since 1970."""
    if isinstance(period, int):  # rows of one time stay together
        return np.searchsorted(np.sort(times), times) // period
    days = (times // _DAY).astype(np.int64)
    if period == "month":
        return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return (days - _MONDAY) // 7 if period == "week" else days
