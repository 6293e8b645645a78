"""A folder of images: a subfolder for each class, or no subfolders and no labels."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.limits import check_size
from pbcurl.errors import DataError, first_few
from pbcurl.settings import DataConfig

# Only these decoders are tried. Pillow has others that run a program on the file.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
_UNREADABLE = {".heic", ".heif", ".avif", ".jp2", ".jxl", ".dcm", ".eps", ".svg", ".cr2", ".nef"}
_TESTS = ("test", "val", "valid", "validation")  # the first that exists is the test set
_IMAGES_AT_ONCE = 512


def read_images(path: Path, config: DataConfig) -> Dataset:
    train, test = path, Path(config.test_path).expanduser() if config.test_path else None
    parts = {entry.name.lower(): entry for entry in _subfolders(path)}
    if "train" in parts and parts.keys() <= {"train", *_TESTS}:  # else, it is a class of trains
        train = parts["train"]
        test = test or next((parts[name] for name in _TESTS if name in parts), None)
    files = {folder: image_files(folder) for folder in (train, test) if folder}
    check_size(path, sum(map(len, files.values())) * 3 * config.size**2)
    y, y_test = _labels(train, files[train]), _labels(test, files[test]) if test else None
    if y is not None and (empty := {entry.name for entry in _subfolders(train)} - set(y.tolist())):
        raise DataError(f"{train}: these folders hold no image: {first_few(sorted(empty))}.")
    if test and (y is None) != (y_test is None):
        raise DataError(f"{train} and {test} must both have a folder for each class, or neither.")
    x = _loaded(files[train], config.size)
    x_test = _loaded(files[test], config.size) if test else None
    try:
        dataset = from_arrays(
            x, y, None, x_test, y_test, None, path.absolute().name, ("its folders", "")
        )
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    return replace(dataset, unit_name="image")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def image_files(folder: Path) -> list[Path]:
    """The images at any depth, in order. Hidden files, and files of other kinds, are left out."""
    found = _visible_files(folder)
    if others := [path for path in found if path.suffix.lower() in _UNREADABLE]:
        raise DataError(f"pbcurl cannot read {first_few(others, 2)}. Convert them to JPEG or PNG.")
    if not (images := [path for path in found if is_image(path)]):
        raise DataError(f"{folder} holds no image, such as a .jpg or a .png.")
    return images


def image_batches(files: Sequence[Path], size: int) -> Iterator[np.ndarray]:
    for start in range(0, len(files), _IMAGES_AT_ONCE):
        yield _loaded(files[start : start + _IMAGES_AT_ONCE], size)


def _subfolders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise DataError(f"there is no folder {folder}.")
    return [entry for entry in _entries(folder) if entry.is_dir()]


def _entries(folder: Path) -> list[Path]:
    """In the order of their names as text: on Windows, paths themselves sort without case."""
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))
    return sorted(visible, key=lambda entry: entry.name)


def _visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    inside = _subfolders(folder)
    if folder.resolve() in above:  # a link to a folder that holds it
        return []
    files = [entry for entry in _entries(folder) if not entry.is_dir()]
    return files + [f for sub in inside for f in _visible_files(sub, (*above, folder.resolve()))]


def _labels(folder: Path, files: list[Path]) -> np.ndarray | None:
    loose = [path for path in files if path.parent == folder]
    if len(loose) == len(files):
        return None
    if loose:
        raise DataError(f"{first_few(loose, 2)} is in no class's folder. Move it into one, or out.")
    return np.array([path.relative_to(folder).parts[0] for path in files])


def _loaded(files: Sequence[Path], size: int) -> np.ndarray:
    """Each image upright and in RGB, as its central square at `size` pixels a side."""
    x = np.empty((len(files), size, size, 3), np.uint8)
    for row, path in enumerate(files):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", Image.DecompressionBombWarning)
                with Image.open(path, formats=_FORMATS) as image:
                    image.draft("RGB", (2 * size, 2 * size))  # a JPEG decodes faster when small
                    upright = _rgb(ImageOps.exif_transpose(image))
                    x[row] = np.asarray(ImageOps.fit(upright, (size, size)))
        except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
            most = Image.MAX_IMAGE_PIXELS
            raise DataError(f"{path} has more than {most:,} pixels. Shrink it.") from error
        except DataError as error:
            raise DataError(f"{path}: {error}") from error
        except (OSError, ValueError, SyntaxError) as error:
            raise DataError(f"{path} is truncated or not an image. Mend or remove it.") from error
    return x


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these, not scale them
        top = 1 if image.mode == "F" else 2**16 - 1
        values = np.asarray(image)
        if values.min() < 0 or values.max() > top:
            raise DataError(f"an image of mode {image.mode} has values outside 0 to {top}.")
        image = Image.fromarray(np.round(values / top * 255).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")
