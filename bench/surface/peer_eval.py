"""Scores, the errors by entropy, and a page of examples. The page has none of the charts that kerf's has."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from inputs import Case, DataSet, Setup, data_set
from peer_data import confusion, in_threads, mean_iou, read
from peer_predict import to_labels, validation_logits
from PIL import Image
from timing import Work

EXAMPLES = 8


@dataclass
class Outcome:
    truth: np.ndarray
    guess: np.ndarray
    entropy: np.ndarray
    counts: np.ndarray


def outcomes(data: DataSet) -> list[Outcome]:
    found = []
    for truth, logits in zip(
        in_threads(data.setup, read, data.files("masks", "val")), validation_logits(data), strict=True
    ):
        guess, logarithms = to_labels(logits), logits.float().log_softmax(-1)
        entropy = -logarithms.exp().mul_(logarithms).sum(-1).cpu().numpy()
        found.append(Outcome(truth, guess, entropy, confusion(truth, guess, data.case.classes)))
    return found


def scores(found: list[Outcome]) -> list[float]:
    """The mIoU, and the share of errors in each quarter of the pixels by entropy."""
    entropy = np.concatenate([outcome.entropy.ravel() for outcome in found])
    wrong = np.concatenate([(outcome.truth != outcome.guess).ravel() for outcome in found])
    quarters = np.searchsorted(np.quantile(entropy, [0.25, 0.5, 0.75]), entropy)
    return [
        mean_iou(np.sum([outcome.counts for outcome in found], axis=0)),
        *np.bincount(quarters, wrong) * 4 / len(wrong),
    ]


def evaluate(case: Case, setup: Setup) -> Work:
    return lambda: scores(outcomes(data_set(case, setup)))


def picture(pixels: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "JPEG")
    return f'<img src="data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}">'


def report(case: Case, setup: Setup) -> Work:
    data = data_set(case, setup)
    colours = np.random.default_rng(0).integers(128, size=(case.classes, 3), dtype=np.uint8)

    def work() -> None:
        found = outcomes(data)
        parts = [f"<p>{scores(found)}</p>"]
        ranked = sorted(zip(found, data.files("images", "val"), strict=True), key=lambda one: mean_iou(one[0].counts))
        for outcome, file in ranked[:EXAMPLES]:
            image = np.atleast_3d(read(file)) // 2
            parts += [picture(image + colours[labels]) for labels in (outcome.truth, outcome.guess)]
            parts += [picture(255 * (outcome.truth != outcome.guess)), picture(50 * outcome.entropy)]
        (setup.out / "report.html").write_text("\n".join(parts))

    return work
