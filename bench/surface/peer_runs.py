"""Whole runs in PyTorch: a short training with its validation and checkpoint, and AdaBN."""

import copy

import numpy as np
import torch
from inputs import Case, DataSet, Setup, data_set
from peer_data import confusion, in_threads, mean_iou, read
from peer_predict import batches, load_model, to_input, to_labels
from peer_torch import autocast, build, learn, save, save_run
from timing import Work
from torch import nn
from torch.nn import functional


def adapt(case: Case, setup: Setup) -> Work:
    data = data_set(case, setup)

    def work() -> None:
        model = load_model(data)
        with autocast(setup):
            torch.optim.swa_utils.update_bn(batches(sorted(data.unlabelled.iterdir()), data), model)
        save(model.state_dict(), setup.out / "adapted.pt")

    return work


def validate(model: nn.Module, data: DataSet) -> float:
    truth = np.stack(in_threads(data.setup, read, data.files("masks", "val")))
    with torch.inference_mode(), autocast(data.setup):
        guesses = [
            to_labels(model(images).permute(0, 2, 3, 1)) for images in batches(data.files("images", "val"), data)
        ]
    return mean_iou(confusion(truth, np.concatenate(guesses), data.case.classes))


def train(case: Case, setup: Setup) -> Work:
    """It neither checks the data, nor times a step to tell how long it will take, nor writes a report."""
    data = data_set(case, setup)
    random = np.random.default_rng(0)

    def window(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top, left = random.integers(np.subtract(case.size, data.crop) + 1)
        part = np.s_[top : top + data.crop[0], left : left + data.crop[1]]
        direction = random.choice([1, -1])
        return image[part][:, ::direction], mask[part][:, ::direction]

    def work() -> None:
        images, masks = (in_threads(setup, read, data.files(kind, "train")) for kind in ("images", "masks"))
        model = build(case, setup.device)
        optimizer = torch.optim.AdamW(model.parameters(), fused=True)
        for _ in range(data.STEPS):
            windows = [window(images[index], masks[index]) for index in random.choice(len(images), data.batch)]
            labels = torch.from_numpy(np.stack([mask for _, mask in windows])).to(setup.device).long()
            with autocast(setup):
                loss = functional.cross_entropy(model(to_input([image for image, _ in windows], setup)), labels)
            learn(loss, optimizer)
        validate(model.eval(), data)
        save_run(model, optimizer, copy.deepcopy(model.state_dict()), setup.out)

    return work
