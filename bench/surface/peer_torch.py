"""What all of the PyTorch peers share: channels-last tensors, and the precision that kerf has."""

import os
from pathlib import Path

import originals
import torch
from inputs import Case, Setup
from torch import Tensor, nn

torch.backends.cudnn.benchmark = True


def on_device(module: nn.Module, case: Case, device: str) -> nn.Module:
    """With as many channels in its first convolution as the images have."""
    stem = next(layer for layer in module.modules() if isinstance(layer, nn.Conv2d) and layer.in_channels == 3)
    stem.in_channels = case.channels
    stem.weight = nn.Parameter(stem.weight.data[:, torch.arange(case.channels) % 3].contiguous())
    placed: nn.Module = module.to(device, torch.float32, memory_format=torch.channels_last)
    return placed


class MainHead(nn.Module):
    """torchvision's DeepLabV3 without its second head, which kerf's rows leave out too."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        network.register_module("aux_classifier", None)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network(images)["out"]
        return logits


def build(case: Case, device: str) -> nn.Module:
    model = originals.build(case.model, case.encoder, case.classes)
    return on_device(MainHead(model) if case.model == "deeplabv3" else model, case, device)


def random_images(case: Case, setup: Setup) -> Tensor:
    return torch.randn(case.batch, *case.size, case.channels, device=setup.device).permute(0, 3, 1, 2)


def autocast(setup: Setup) -> torch.autocast:
    return torch.autocast(setup.device, torch.bfloat16, enabled=setup.precision == "bf16", cache_enabled=False)


def learn(loss: Tensor, optimizer: torch.optim.Optimizer) -> None:
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()


def save(contents: object, file: Path) -> None:
    """To the disk itself, as kerf does."""
    with file.open("wb") as stream:
        torch.save(contents, stream)
        stream.flush()
        os.fsync(stream.fileno())


def save_run(model: nn.Module, optimizer: torch.optim.Optimizer, best: dict[str, Tensor], folder: Path) -> None:
    """What kerf's two files hold."""
    save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "best": best}, folder / "last.pt")
    save(best, folder / "best.pt")
