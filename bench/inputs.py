"""Seeded inputs for the models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.agreement import Arrays

# These ship inside scikit-image's wheel. The first is a tabby cat and the second an espresso.
_PHOTOGRAPHS = ["chelsea", "coffee", "astronaut", "rocket"]
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

# In BERT's vocabulary.
_PADDING, _START, _END, _FIRST_WORD, _VOCABULARY = 0, 101, 102, 1000, 30522


def photographs(batch: int, size: int = 224) -> NDArray[np.float32]:
    """Real photographs, normalised as for ImageNet; each repeat is cropped closer."""
    from skimage import data, transform

    crops = []
    for index in range(batch):
        repeat, which = divmod(index, len(_PHOTOGRAPHS))
        picture = getattr(data, _PHOTOGRAPHS[which])()
        side = int(min(picture.shape[:2]) * 0.95 * 0.8**repeat)
        top, left = ((length - side) // 2 for length in picture.shape[:2])
        crops.append(transform.resize(picture[top : top + side, left : left + side], (size, size)))
    normalised = (np.stack(crops) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return np.ascontiguousarray(normalised.transpose(0, 3, 1, 2), dtype=np.float32)


def images(batch: int, size: int = 224) -> Arrays:
    return {"image": photographs(batch, size)}


def tokens(batch: int, length: int, *, padded: bool = False) -> Arrays:
    """Random words. With `padded`, each row after the first ends at a random length."""
    random = np.random.default_rng([batch, length])
    lengths = random.integers(1, length + 1, batch) if padded else np.full(batch, length)
    lengths[0] = length
    mask = np.arange(length) < lengths[:, None]
    ids: NDArray[Any] = random.integers(_FIRST_WORD, _VOCABULARY, (batch, length))
    ids[:, 0] = _START
    ids[np.arange(batch), lengths - 1] = _END
    ids[~mask] = _PADDING
    return {
        "input_ids": ids,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros_like(ids),
    }


def noise(name: str, *shape: int) -> Arrays:
    return {name: np.random.default_rng(0).standard_normal(shape, np.float32)}
