"""Times PyTorch's training step on a reference workload, and prints the JSON that `kerf bench --json` would.

Every mode uses channels-last tensors and fused AdamW. `eager` is that alone, `graph` puts the step in one CUDA graph,
`compile` adds torch.compile, and `autotune` its max-autotune.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torchvision
from resnet_unet import ResNetUNet
from torch import Tensor, nn
from torch.nn import functional

Step = Callable[[], None]


class DeepLabV3(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = torchvision.models.segmentation.deeplabv3_resnet50(weights_backbone=None, num_classes=classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)["out"]


def trans4trans(classes: int) -> nn.Module:
    from trans4trans import Pvt, Trans4Trans  # only this workload needs timm

    return Trans4Trans(Pvt("medium"), classes)


@dataclass(frozen=True)
class Workload:
    model: Callable[[int], nn.Module]
    batch: int
    size: tuple[int, ...]
    classes: int
    multilabel: bool = False


WORKLOADS = {
    "steel": Workload(ResNetUNet, 16, (128, 800), 4, multilabel=True),
    "street": Workload(ResNetUNet, 8, (352, 480), 14),
    "solar": Workload(DeepLabV3, 8, (512, 512), 29),
    "glass": Workload(trans4trans, 4, (512, 512), 2),
}


def bce_and_dice(logits: Tensor, labels: Tensor) -> Tensor:
    logits = logits.float()
    guess = logits.sigmoid()
    labelled = labels.sum((0, 2, 3))
    dice = 2 * (guess * labels).sum((0, 2, 3)) / (guess.sum((0, 2, 3)) + labelled).clamp_min(1e-7)
    return functional.binary_cross_entropy_with_logits(logits, labels) + ((1 - dice) * (labelled > 0)).mean()


def make_step(workload: Workload, device: str, precision: str, mode: str) -> Step:
    def channels_last(tensor: Tensor) -> Tensor:
        return tensor.to(device, memory_format=torch.channels_last)

    model = workload.model(workload.classes).to(device, memory_format=torch.channels_last)
    images = channels_last(torch.randn(workload.batch, 3, *workload.size))
    if workload.multilabel:
        labels = channels_last((torch.rand(workload.batch, workload.classes, *workload.size) < 0.05).float())
    else:
        labels = torch.randint(workload.classes, (workload.batch, *workload.size), device=device)
    loss_of = bce_and_dice if workload.multilabel else functional.cross_entropy
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True, capturable=device == "cuda")

    def forward() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16", cache_enabled=False):
            return loss_of(model(images), labels)

    compiled = mode in ("compile", "autotune")
    loss = torch.compile(
        forward, mode="max-autotune-no-cudagraphs" if mode == "autotune" else None, disable=not compiled
    )

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def captured(step: Step) -> Step:
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: graph.replay()


def median_ms(step: Step, device: str, seconds: float) -> float:
    """As kerf times its own: rounds that follow each other at once, after one to warm up."""
    steps_per_round = 20 if device == "cuda" else 1

    def time_round() -> float:
        start = time.perf_counter()
        for _ in range(steps_per_round):
            step()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1000 / steps_per_round

    time_round()
    rounds: list[float] = []
    end = time.perf_counter() + seconds
    while len(rounds) < 3 or time.perf_counter() < end:
        rounds.append(time_round())
    return statistics.median(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--mode", choices=("eager", "graph", "compile", "autotune"), default="graph")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--precision", choices=("bf16", "f32"), default="bf16")
    parser.add_argument("--batch", type=int)
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))), metavar="HxW")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()

    workload = WORKLOADS[options.workload]
    workload = replace(workload, batch=options.batch or workload.batch, size=options.size or workload.size)
    on_gpu = options.device == "cuda"
    torch.backends.cudnn.benchmark = True
    step = make_step(workload, options.device, options.precision, options.mode)
    if on_gpu and options.mode != "eager":
        step = captured(step)
    ms_per_step = median_ms(step, options.device, options.seconds)
    peak_mib = torch.cuda.max_memory_allocated() >> 20 if on_gpu else None
    print(json.dumps({"version": torch.__version__, "ms_per_step": ms_per_step, "peak_mib": peak_mib}))


if __name__ == "__main__":
    main()
