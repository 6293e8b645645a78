"""A folder of images, whose levels of subfolders give their labels and their groups."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.pretrained import Pretrained, file_codes
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.limits import check_space
from pbcurl.data.readers.pictures import any_deep, is_image, picture, squares
from pbcurl.data.rows import gathered
from pbcurl.errors import DataError, first_few, naming
from pbcurl.monitor import Monitor
from pbcurl.settings import DataConfig

_UNREADABLE = {".heic", ".heif", ".avif", ".jp2", ".jxl", ".dcm", ".eps", ".svg", ".cr2", ".nef"}
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")
_PART = re.compile(r"(?:.*[-_ ])?(train|test|val)(?:ing|id|idation)?(?:[-_ ]?(?:set|data|images))?")


def read_images(path: Path, config: DataConfig, monitor: Monitor) -> Dataset:
    train, test = _parts(path, monitor)
    test = Path(config.test_path).expanduser() if config.test_path else test
    files = image_files(train, monitor)
    levels = config.folders or _plain_levels(train, files)
    y, groups = _from_folders(train, files, levels)
    if levels[:1] == ("label",) and (empty := {f.name for f in _subfolders(train)} - set(y or ())):
        raise DataError(f"{train}: these folders hold no image: {first_few(sorted(empty))}.")
    test_files = image_files(test, monitor) if test else []
    if y and test_files and all(file.parent == test for file in test_files):
        monitor.say(f"{test} has no folders, and so no labels. It gives no test figures.")
        test, test_files = None, []
    if test and not levels and any(file.parent != test for file in test_files):
        raise DataError(f"{train} and {test} must both have a folder for each class, or neither.")
    y_test, groups_test = _from_folders(test, test_files, levels) if test else (None, None)

    origin = origin_test = x_test = None
    if encoder := Pretrained.of(config, monitor):
        x, origin = gathered(encoder.embed_images(files, picture)), file_codes(files)
        if test:
            x_test = gathered(encoder.embed_images(test_files, picture))
            origin_test = file_codes(test_files)
    else:
        x = _pixels(train, files, config.size)
        x_test = _pixels(test, test_files, config.size) if test else None
    with naming(path):
        name, titles = path.absolute().name, ("its folders", "its groups' folders")
        dataset = from_arrays(x, y, groups, x_test, y_test, groups_test, name, titles, True)
    dataset = replace(dataset, unit_name="group" if groups else "image")
    return dataset.made_by(encoder, origin, origin_test)


def image_files(folder: Path, monitor: Monitor) -> list[Path]:
    """The images at any depth, in order. Files of other kinds are counted, unless hidden."""
    found = _visible_files(folder)
    if others := [path for path in found if path.suffix.lower() in _UNREADABLE]:
        raise DataError(f"pbcurl cannot read {first_few(others, 2)}. Convert them to JPEG or PNG.")
    if not (images := [path for path in found if is_image(path)]):
        raise DataError(f"{folder} holds no image, such as a .jpg or a .png.")
    if skipped := Counter(path.suffix or "with no suffix" for path in found if not is_image(path)):
        kinds = first_few(f"{count:,} {suffix}" for suffix, count in skipped.most_common())
        monitor.say(f"{folder}: files that are not images are skipped: {kinds}.")
    return images


def _pixels(folder: Path, files: list[Path], size: int) -> np.ndarray:
    dtype = np.float32 if any_deep(files) else np.uint8
    check_space(folder, len(files) * 3 * size**2 * np.dtype(dtype).itemsize)
    return gathered(squares(files, size, dtype))


def _parts(path: Path, monitor: Monitor) -> tuple[Path, Path | None]:
    """The training and test folders, if that is all the folder has. Else `train` is a class."""
    folders = _subfolders(path)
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


def _subfolders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise DataError(f"there is no folder {folder}.")
    return [entry for entry in _entries(folder) if entry.is_dir()]


def _entries(folder: Path) -> list[Path]:
    """In the order of their names as text: on Windows, paths themselves sort without case."""
    visible = (e for e in folder.iterdir() if e.name[0] != "." and e.name.lower() not in _CLUTTER)
    return sorted(visible, key=lambda entry: entry.name)


def _visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    inside = _subfolders(folder)
    if folder.resolve() in above:  # a link to a folder that holds it
        return []
    files = [entry for entry in _entries(folder) if not entry.is_dir()]
    return files + [f for sub in inside for f in _visible_files(sub, (*above, folder.resolve()))]
