"""From JPEG files to PNG files with PyTorch and Pillow. Like kerf's, each round loads the weights."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from inputs import Case, DataSet, Setup, data_set
from peer_data import in_threads, read
from peer_torch import autocast, build
from PIL import Image
from timing import Work
from torch import Tensor, nn


def load_model(data: DataSet) -> nn.Module:
    """Built without memory, so that no time goes to drawing weights which are then replaced."""
    with torch.device("meta"):
        model = build(data.case, "meta")
    model.to_empty(device=data.setup.device).load_state_dict(safetensors.torch.load_file(data.state_dict))
    return model.eval()


def to_input(pixels: list[np.ndarray], setup: Setup) -> Tensor:
    images = torch.from_numpy(np.stack([np.atleast_3d(image) for image in pixels])).to(setup.device)
    return ((images - 128.0) / 64).permute(0, 3, 1, 2)


def batches(files: list[Path], data: DataSet) -> Iterator[Tensor]:
    """Of as many pixels as kerf takes at once."""
    pixels = in_threads(data.setup, read, files)
    count = max((1 << 17 if data.setup.device == "cpu" else 1 << 22) // (data.case.size[0] * data.case.size[1]), 1)
    for first in range(0, len(pixels), count):
        yield to_input(pixels[first : first + count], data.setup)


def validation_logits(
    data: DataSet, view: Callable[[nn.Module, Tensor], Tensor] = nn.Module.__call__
) -> Iterator[Tensor]:
    """For one image after the other, [height, width, classes] on the device."""
    model = load_model(data)
    for images in batches(data.files("images", "val"), data):
        with torch.inference_mode(), autocast(data.setup):
            logits = view(model, images)
        yield from logits.permute(0, 2, 3, 1)


def to_labels(logits: Tensor) -> np.ndarray:
    return logits.argmax(-1).byte().cpu().numpy()


def predict(case: Case, setup: Setup, view: Callable[[nn.Module, Tensor], Tensor]) -> Work:
    data = data_set(case, setup)

    def write(index: int, mask: np.ndarray) -> None:
        Image.fromarray(mask).save(setup.out / f"{index}.png", compress_level=1)

    return lambda: in_threads(setup, write, itertools.count(), map(to_labels, validation_logits(data, view)))


def plain(case: Case, setup: Setup) -> Work:
    return predict(case, setup, nn.Module.__call__)


def softmax(logits: Tensor) -> Tensor:
    """Over the classes, which lie side by side in memory."""
    return logits.permute(0, 2, 3, 1).softmax(-1).permute(0, 3, 1, 2)


def with_flips(case: Case, setup: Setup) -> Work:
    def view(model: nn.Module, images: Tensor) -> Tensor:
        total = softmax(model(images))
        for axis in (2, 3):
            total += softmax(model(images.flip(axis))).flip(axis)
        return total

    return predict(case, setup, view)


def tile_spans(length: int) -> list[slice]:
    """Those of kerf, which overlap by at least a quarter."""
    last = -(-(length - DataSet.TILE) // 32) * 32
    return [slice(start, start + DataSet.TILE) for start in (*range(0, last, DataSet.TILE * 3 // 4), last)]


def in_tiles(case: Case, setup: Setup) -> Work:
    ramp = torch.bartlett_window(DataSet.TILE + 2, periodic=False, device=setup.device)[1:-1]
    weights = torch.outer(ramp, ramp)

    def view(model: nn.Module, images: Tensor) -> Tensor:
        total = images.new_zeros(len(images), *case.size, case.classes).permute(0, 3, 1, 2)
        for rows, columns in itertools.product(*map(tile_spans, case.size)):
            tile = softmax(model(images[..., rows, columns]))
            total[..., rows, columns].addcmul_(tile, weights[: tile.shape[2], : tile.shape[3]])
        return total

    return predict(case, setup, view)
