"""Steps of CCT and U2PL, from the transcriptions that kerf's tests are held to, but with PyTorch's own random numbers."""

import copy
from collections.abc import Callable
from unittest import mock

import make_semi_fixtures as transcribed
import semi_methods
import torch
from inputs import Case, Setup
from peer_torch import autocast, learn, on_device, random_images
from semi_networks import ShuffleDecoder
from timing import Work
from torch import Tensor, nn
from torch.nn import functional

BANK = 30_000


class ReadyBatches(transcribed.Learner):
    def __init__(self, method: nn.Module, case: Case, setup: Setup) -> None:
        self.model = copy.deepcopy(transcribed.pspnet(case.classes))
        self.model.method = method
        on_device(self.model, case, setup.device)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-4, fused=True)
        self.batches = [random_images(case, setup), random_images(case, setup)]
        self.truth = torch.randint(case.classes, (case.batch, *case.size), device=setup.device)

    def images(self, offset: int, step: int) -> Tensor:
        return self.batches[offset]

    def labels(self, step: int) -> Tensor:
        return self.truth


def dropout2d(x: Tensor, rate: float, _: object) -> Tensor:
    return functional.dropout2d(x, rate)


def uniform_like(x: Tensor, reach: float, _: object) -> Tensor:
    return torch.empty_like(x).uniform_(-reach, reach)


def step_of(loss_of: Callable[[], Tensor], learner: ReadyBatches, setup: Setup) -> Work:
    def work() -> None:
        with (
            autocast(setup),
            mock.patch.multiple(semi_methods, dropout2d=dropout2d, uniform_like=uniform_like),
            mock.patch.multiple(transcribed, dropout2d=dropout2d),
        ):
            loss = loss_of()
        learn(loss, learner.optimizer)

    return work


def cct(case: Case, setup: Setup) -> Work:
    decoders = nn.ModuleList(ShuffleDecoder(transcribed.FEATURES, case.classes) for _ in range(30))
    learner, seed = ReadyBatches(decoders, case, setup), transcribed.seed_of(0)

    def loss() -> Tensor:
        labelled, _ = transcribed.forward(learner.model, learner.batches[0], seed)
        main, z = transcribed.forward(learner.model, learner.batches[1], seed)
        return functional.cross_entropy(labelled, learner.truth) + semi_methods.consistency(z, main, decoders, seed)

    return step_of(loss, learner, setup)


def u2pl(case: Case, setup: Setup) -> Work:
    learner = ReadyBatches(transcribed.representation_head(), case, setup)
    teacher = copy.deepcopy(learner.model).requires_grad_(False)
    contrast = semi_methods.PixelContrast(case.classes, BANK)

    def loss() -> Tensor:
        torch.optim.swa_utils.get_ema_multi_avg_fn(0.99)([*teacher.parameters()], [*learner.model.parameters()], None)
        return transcribed.u2pl_loss(learner, teacher, contrast, step=transcribed.STEPS_PER_EPOCH)

    return step_of(loss, learner, setup)
