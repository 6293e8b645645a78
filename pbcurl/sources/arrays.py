"""A user's arrays, in an `.npz` file or a folder of `.npy` files."""

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import read_arrays
from pbcurl.monitor import Monitor
from pbcurl.sources.user_data import UserFile


class Arrays(UserFile):
    example_path = "FILE.npz"

    def read(self, monitor: Monitor) -> Dataset:
        return read_arrays(self.location, monitor)
