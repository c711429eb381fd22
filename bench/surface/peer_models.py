"""PyTorch's step, inference and checkpoints, on a batch that is ready beforehand."""

import copy

import torch
from inputs import Case, Setup
from peer_torch import autocast, build, learn, random_images, save_run
from timing import Work
from torch import nn
from torch.nn import functional
from torch_step import Step, captured


def at_best(work: Step, setup: Setup) -> Work:
    if setup.device == "cpu":
        return work
    graph = captured(work)
    return lambda: (graph(), work)  # a graph does not keep its tensors alive


def step(case: Case, setup: Setup) -> Work:
    model, images = build(case, setup.device), random_images(case, setup)
    labels = torch.randint(case.classes, (case.batch, *case.size), device=setup.device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True, capturable=setup.device == "cuda")

    def work() -> None:
        with autocast(setup):
            loss = functional.cross_entropy(model(images), labels)
        learn(loss, optimizer)

    return at_best(work, setup)


def infer(case: Case, setup: Setup) -> Work:
    dtype = torch.bfloat16 if setup.precision == "bf16" else torch.float32
    model, images = build(case, setup.device).eval().to(dtype), random_images(case, setup).to(dtype)

    def work() -> None:
        with torch.inference_mode():
            model(images)

    return at_best(work, setup)


def after_a_step(case: Case, setup: Setup) -> tuple[nn.Module, torch.optim.Optimizer]:
    model = build(case, setup.device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    learn(torch.stack([weights.sum() for weights in model.parameters()]).sum(), optimizer)
    return model, optimizer


def save_checkpoint(case: Case, setup: Setup) -> Work:
    model, optimizer = after_a_step(case, setup)
    best = copy.deepcopy(model.state_dict())
    save_run(model, optimizer, best, setup.out)
    return lambda: save_run(model, optimizer, best, setup.out)


def load_checkpoint(case: Case, setup: Setup) -> Work:
    model, optimizer = after_a_step(case, setup)
    save_run(model, optimizer, copy.deepcopy(model.state_dict()), setup.out)

    def work() -> None:
        contents = torch.load(setup.out / "last.pt")
        model.load_state_dict(contents["model"])
        optimizer.load_state_dict(contents["optimizer"])

    return work
