"""Loading, checking and scoring with Pillow, NumPy and SciPy, on a pool of threads."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from inputs import Case, Setup, data_set
from PIL import Image
from timing import Work

Result = TypeVar("Result")
EIGHT_NEIGHBOURS = np.ones((3, 3))


def in_threads(setup: Setup, function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    with ThreadPoolExecutor(setup.threads) as pool:
        return list(pool.map(function, *arguments))


def read(file: Path) -> np.ndarray:
    return np.asarray(Image.open(file))


def confusion(truth: np.ndarray, guess: np.ndarray, classes: int) -> np.ndarray:
    pairs = truth.astype(np.int32) * classes + guess
    return np.bincount(pairs.ravel(), minlength=classes**2).reshape(classes, classes)


def mean_iou(counts: np.ndarray) -> float:
    unions = counts.sum(0) + counts.sum(1) - counts.diagonal()
    return float((counts.diagonal()[unions > 0] / unions[unions > 0]).mean())


def load(case: Case, setup: Setup) -> Work:
    data = data_set(case, setup)
    return lambda: in_threads(setup, read, data.files("images") + data.files("masks"))


def score(case: Case, setup: Setup) -> Work:
    data = data_set(case, setup)

    def count(file: Path) -> np.ndarray:
        return confusion(read(file), read(data.guesses / file.name), case.classes)

    return lambda: mean_iou(np.sum(in_threads(setup, count, data.truth.iterdir()), axis=0))


def check(case: Case, setup: Setup) -> Work:
    from scipy import ndimage

    data = data_set(case, setup)

    def survey(image_file: Path, mask_file: Path) -> object:
        """A digest to find copies by, each channel's histogram, each class's pixels, and its components' areas."""
        image, mask = Image.open(image_file), read(mask_file)
        assert image.size == mask.shape[::-1]
        areas = [
            np.bincount(ndimage.label(mask[box] == label, EIGHT_NEIGHBOURS)[0].ravel())[1:]
            for label, box in enumerate(ndimage.find_objects(mask), 1)
            if box
        ]
        return hashlib.sha1(image.tobytes()).digest(), image.histogram(), np.bincount(mask.ravel()), areas

    return lambda: in_threads(setup, survey, data.files("images"), data.files("masks"))
