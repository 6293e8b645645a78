"""A sweep's plan: the runs that it set out to make, recorded before the first one starts.

Choosing among K runs is covered by dividing δ by K only if all K were fixed before any bound was
seen. So once a run has started the plan is only added to, and each addition is marked as late.
"""

import hashlib
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pbcurl.certify.certificate import FORMAT
from pbcurl.errors import RunError
from pbcurl.files import atomic_write
from pbcurl.notes import Note
from pbcurl.settings import Settings
from pbcurl.store.folder import RunFolder
from pbcurl.store.ownership import INCIDENTAL

PLAN = "sweep.json"
UNPAID = Note(
    "This run was not picked from its sweep for its results. If it was, its bounds are the ones "
    "that pbcurl select gives.",
    "unpaid-choice",
)
_STARTED = ".started"  # a folder of what each run, and each `_target_`, began with
_EDITED = "edited"
_SWEPT_FILES = {"data.path", "model.weights", "prior.unlabelled"}


@dataclass(frozen=True)
class PlannedRun:
    folder: str
    settings: dict[str, str]  # resolved, so that an edited preset makes another run
    late: bool
    stamp: str  # the run's own files repeat it, which tells it from another put in its place


@dataclass(frozen=True)
class SweepPlan:
    """The content of `sweep.json`."""

    runs: list[PlannedRun]
    defaults: dict[str, str]  # as they were when it was made
    made_for: int = FORMAT  # the format that it was begun in

    def essential(self, settings: Settings) -> dict[str, str]:
        """The settings that identify a run, as text, since JSON cannot hold one such as NaN.

        Defaults are left out, so that a sweep still resumes in a release that has more settings.
        """
        texts = {k: _text(v) for k, v in settings.items() if k not in INCIDENTAL - _SWEPT_FILES}
        return {key: text for key, text in texts.items() if text != self.defaults.get(key)}

    def find(self, settings: Settings) -> PlannedRun | None:
        wanted = self.essential(settings)
        return next((run for run in self.runs if self.essential(run.settings) == wanted), None)


@dataclass(frozen=True)
class Slot:
    """The place of one run in a sweep. A run that the plan does not list has no `planned`."""

    sweep: Path
    planned: PlannedRun | None

    def note_edit(self) -> None:
        """Note that the user's code has changed, so that no later run is the planned one."""
        (self.sweep / _STARTED).mkdir(exist_ok=True)
        (self.sweep / _STARTED / _EDITED).touch()

    def claim_stamp(self, identity: str, sources: Mapping[str, str]) -> str | None:
        """Note that the run begins. It gets no stamp unless it is the run that was planned.

        It is not if it once began with another `identity`: other data, or a model that computed
        something else. Nor is it if the source file of a `_target_`, given as a digest in
        `sources`, has been edited since the sweep first used it.
        """
        if self.planned is None or (self.sweep / _STARTED / _EDITED).exists():
            return None
        expected = {hashlib.sha256(name.encode()).hexdigest(): s for name, s in sources.items()}
        expected[self.planned.stamp] = identity
        for name, content in expected.items():
            marker = self.sweep / _STARTED / name
            if not marker.exists():
                marker.parent.mkdir(exist_ok=True)
                with atomic_write(marker) as file:
                    file.write(content.encode())
            if marker.read_text() != content:
                return None
        return self.planned.stamp


def read_sweep(path: Path) -> SweepPlan:
    """The folder's plan, which is empty if it has no `sweep.json`."""
    sweep = RunFolder(path)
    if not sweep.has(PLAN):
        return SweepPlan([], {})
    try:
        stored = sweep.read_json(PLAN)
        return SweepPlan([PlannedRun(**entry) for entry in stored.pop("runs")], **stored)
    except (KeyError, TypeError) as error:
        raise RunError(f"{path / PLAN} is damaged.") from error


def record_plan(path: Path, launched: Iterable[Settings], defaults: Settings) -> None:
    """Add the runs with these dotted settings to the plan, unless they are in it."""
    late = (path / _STARTED).exists() or any(path.glob("*/run.json"))
    plan = read_sweep(path)
    if not (late and plan.runs):  # one that never started is void
        plan = SweepPlan([], {key: _text(value) for key, value in defaults.items()})
    if plan.made_for == 1:
        raise RunError(
            f"out={path} is a sweep of format 1, which can be selected from but not continued. "
            "Choose a new folder."
        )
    runs = plan.runs
    before = len(runs)
    for settings in launched:
        if not plan.find(settings):
            runs.append(
                PlannedRun(str(len(runs)), plan.essential(settings), late, uuid.uuid4().hex)
            )
    if len(runs) > before:
        path.mkdir(parents=True, exist_ok=True)
        RunFolder(path).write_json(PLAN, asdict(plan))


def _text(value: Any) -> str:
    return str(list(value) if isinstance(value, tuple) else value)
