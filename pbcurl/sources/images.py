"""A folder of images, whose levels of subfolders give their labels and their groups."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.pretrained import Pretrained, file_codes
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.image_folders import image_files, subfolders
from pbcurl.data.readers.limits import check_space
from pbcurl.data.readers.pictures import any_deep, picture, squares
from pbcurl.data.rows import gathered
from pbcurl.errors import DataError, first_few, naming
from pbcurl.monitor import Monitor
from pbcurl.settings import Settings, adaptive
from pbcurl.settings.values import Count
from pbcurl.sources.base import UserFile

_PART = re.compile(r"(?:.*[-_ ])?(train|test|val)(?:ing|id|idation)?(?:[-_ ]?(?:set|data|images))?")


@dataclass(frozen=True)
class Images(UserFile):
    example_path = "FOLDER"

    test_path: str | None = None
    encoder: str | None = adaptive(None)
    size: Count = 32
    folders: tuple[Literal["label", "group", "other"], ...] = ()

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if self.encoder and self.size != Images.size:
            yield "data.encoder takes images at its own size, so leave data.size alone."
        if any(self.folders.count(level) > 1 for level in ("label", "group")):
            yield "data.folders may have label once, and group once. Call any other level other."

    def read(self, monitor: Monitor) -> Dataset:
        path = self.location
        train, test = _parts(path, monitor)
        test = Path(self.test_path).expanduser() if self.test_path else test
        files = image_files(train, monitor)
        levels = self.folders or _plain_levels(train, files)
        y, groups = _from_folders(train, files, levels)
        if levels[:1] == ("label",) and (
            empty := {f.name for f in subfolders(train)} - set(y or ())
        ):
            raise DataError(f"{train}: these folders hold no image: {first_few(sorted(empty))}.")
        test_files = image_files(test, monitor) if test else []
        if y and test_files and all(file.parent == test for file in test_files):
            monitor.say(f"{test} has no folders, and so no labels. It gives no test figures.")
            test, test_files = None, []
        if test and not levels and any(file.parent != test for file in test_files):
            raise DataError(
                f"{train} and {test} must both have a folder for each class, or neither."
            )
        y_test, groups_test = _from_folders(test, test_files, levels) if test else (None, None)

        origin = origin_test = x_test = None
        encoder = Pretrained(self.encoder, monitor) if self.encoder else None
        if encoder:
            x, origin = gathered(encoder.embed_images(files, picture)), file_codes(files)
            if test:
                x_test = gathered(encoder.embed_images(test_files, picture))
                origin_test = file_codes(test_files)
        else:
            x = _pixels(train, files, self.size)
            x_test = _pixels(test, test_files, self.size) if test else None
        with naming(path):
            name, titles = path.absolute().name, ("its folders", "its groups' folders")
            dataset = from_arrays(x, y, groups, x_test, y_test, groups_test, name, titles, True)
        dataset = replace(dataset, unit_name="group" if groups else "image")
        return dataset.made_by(encoder, origin, origin_test)


def _pixels(folder: Path, files: list[Path], size: int) -> np.ndarray:
    dtype = np.float32 if any_deep(files) else np.uint8
    check_space(folder, len(files) * 3 * size**2 * np.dtype(dtype).itemsize)
    return gathered(squares(files, size, dtype))


def _parts(path: Path, monitor: Monitor) -> tuple[Path, Path | None]:
    """The training and test folders, if that is all the folder has. Else `train` is a class."""
    folders = subfolders(path)
    parts = {match[1]: f for f in folders if (match := _PART.fullmatch(f.name.lower()))}
    if "train" not in parts or len(parts) < len(folders):
        return path, None
    if len(parts) == 3:
        monitor.say(f"{parts['val']} is not used.")
    return parts["train"], parts.get("test") or parts.get("val")


def _plain_levels(folder: Path, files: list[Path]) -> tuple[str, ...]:
    """A second level may hold related images, unless it is one name for all, such as images/."""
    paths = [file.relative_to(folder) for file in files]
    if len({path.parts[1:-1] for path in paths} - {()}) > 1:
        example = max(paths, key=lambda path: len(path.parts))
        raise DataError(
            f"{folder} has folders within folders, such as {example.as_posix()}. If the images of "
            "an inner one are related, as one patient's are, set data.folders=[label,group]. If "
            "every image is independent, set data.folders=[label]."
        )
    return ("label",) if any(len(path.parts) > 1 for path in paths) else ()


def _from_folders(
    folder: Path, files: list[Path], levels: Sequence[str]
) -> tuple[list[str] | None, list[str] | None]:
    """Each image's label and group. A group's name means the same under every label."""
    paths = [file.relative_to(folder).parts[:-1] for file in files]
    if loose := [file for file, path in zip(files, paths, strict=True) if len(path) < len(levels)]:
        lacking = "group" if "group" in levels[min(map(len, paths)) :] else "class"
        raise DataError(
            f"{first_few(loose, 2)} is in no {lacking}'s folder. Move it into one, or out."
        )
    labels, groups = (
        [path[levels.index(level)] for path in paths] if level in levels else None
        for level in ("label", "group")
    )
    return labels, groups
