"""Arrays of images in other libraries' layouts."""

import numpy as np

SMALLEST_SIDE = 16  # of what is taken for an image
_MOST_CHANNELS = 4


def is_other_layout(shape: tuple[int, ...]) -> bool:
    """Whether one example is (height, width), or (channels, height, width)."""
    planes = len(shape) == 2 or (len(shape) == 3 and shape[0] <= _MOST_CHANNELS)
    return planes and min(shape[-2:]) >= SMALLEST_SIDE


def channels_last(x: np.ndarray) -> np.ndarray:
    """Move a batch of such images to (rows, height, width, channels), and leave any other."""
    if not is_other_layout(x.shape[1:]):
        return x
    return np.ascontiguousarray(x[..., None] if x.ndim == 3 else np.moveaxis(x, 1, -1))
