"""Each class's best threshold, smallest component and smallest total, on a grid as large as kerf's."""

import numpy as np
from inputs import Case, Setup, data_set
from peer_data import EIGHT_NEIGHBOURS, in_threads, read
from peer_predict import validation_logits
from scipy import ndimage
from timing import Work
from torch import Tensor

THRESHOLDS = np.linspace(0.2, 0.8, 7)
COMPONENTS = np.array([0, 4, 16, 64, 256, 1024])
TOTALS = np.array([0, 16, 32, 64, 128, 256, 512, 1024])


def candidates(logits: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's likeliest class but the background, and its probability against the background."""
    best, labels = logits[..., 1:].max(-1)
    return (labels + 1).byte().cpu().numpy(), (best - logits[..., 0]).float().sigmoid().cpu().numpy()


def trials(labels: np.ndarray, odds: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    """[classes, thresholds, components, totals, 2]: the pixels that a rule marks, and the right ones among them."""
    counts = np.zeros((classes, len(THRESHOLDS), len(COMPONENTS), len(TOTALS), 2))
    for index, threshold in enumerate(THRESHOLDS):
        marked = np.where(odds > threshold, labels, 0)
        for label, box in enumerate(ndimage.find_objects(marked), 1):
            if box is None:
                continue
            mask = marked[box] == label
            components = ndimage.label(mask, EIGHT_NEIGHBOURS)[0][mask]
            areas, right = np.bincount(components), np.bincount(components, truth[box][mask] == label)
            kept = (areas >= COMPONENTS[:, None]) @ np.stack([areas, right], 1)
            counts[label, index] = kept[:, None] * (kept[:, :1] >= TOTALS)[..., None]
    return counts


def tune(case: Case, setup: Setup) -> Work:
    data = data_set(case, setup)

    def work() -> object:
        truths = in_threads(setup, read, data.files("masks", "val"))
        found = map(candidates, validation_logits(data))
        counts = in_threads(setup, lambda pair, truth: trials(pair[0], pair[1], truth, case.classes), found, truths)
        marked, right = np.sum(counts, axis=0).reshape(case.classes, -1, 2).transpose(2, 0, 1)
        pixels = np.bincount(np.ravel(truths), minlength=case.classes)[:, None]
        return (right / np.maximum(marked + pixels - right, 1)).argmax(1)

    return work
