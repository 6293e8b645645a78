"""One reader for each kind of source."""

from pathlib import Path

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import read_arrays
from pbcurl.data.readers.auslan import read_auslan
from pbcurl.data.readers.cifar import read_cifar100
from pbcurl.data.readers.digits import read_digits
from pbcurl.data.readers.images import read_images
from pbcurl.data.readers.table import read_table
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.settings import DataConfig


def read_dataset(config: DataConfig, monitor: Monitor | None = None) -> Dataset:
    """`monitor` hears how a user's file was read."""
    monitor = monitor or Monitor()
    if config.name == "python":
        raise DataError(
            "this data was handed to pbcurl.fit, and no file holds it. To measure such a run "
            "again, use pbcurl.load(path).verify(x, y)."
        )
    if config.path:
        path = Path(config.path).expanduser()
        if config.name == "arrays":
            return read_arrays(path, monitor)
        return {"table": read_table, "images": read_images}[config.name](path, config, monitor)
    if config.name == "digits":
        return read_digits()
    return {"auslan": read_auslan, "cifar100": read_cifar100}[config.name](config.root)
