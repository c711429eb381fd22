"""Steps of SimCLR and MoCo, from the transcriptions that kerf's tests are held to. The views are ready beforehand."""

import copy

import make_unlabeled_fixture as transcribed
import torch
from inputs import Case, Setup
from peer_torch import autocast, learn, on_device, random_images
from timing import Work
from torch.nn import functional

QUEUE = 65536


def simclr(case: Case, setup: Setup) -> Work:
    network = on_device(transcribed.simclr_network(), case, setup.device)
    views = torch.cat([random_images(case, setup), random_images(case, setup)])
    velocities = {weights: torch.zeros_like(weights) for weights in network.parameters() if weights.requires_grad}

    def work() -> None:
        with autocast(setup):
            loss = transcribed.nt_xent(network(views), 0.1)
        network.zero_grad()
        torch.autograd.backward(loss)
        for weights, velocity in velocities.items():
            transcribed.lars_step(weights, velocity, rate=1e-3, decay=1e-4)

    return work


def moco(case: Case, setup: Setup) -> Work:
    network = on_device(transcribed.moco_network(), case, setup.device)
    key_encoder = copy.deepcopy(network).requires_grad_(False)
    first, second = random_images(case, setup), random_images(case, setup)
    queue = functional.normalize(torch.randn(QUEUE, 128, device=setup.device))
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, momentum=0.9, weight_decay=1e-4, fused=True)

    def work() -> None:
        torch.optim.swa_utils.get_ema_multi_avg_fn(0.999)([*key_encoder.parameters()], [*network.parameters()], None)
        places = torch.randperm(case.batch, device=setup.device)
        with autocast(setup):
            keys = key_encoder(second[places.argsort()])[places]
            loss = transcribed.info_nce(network(first), keys, queue)
        learn(loss, optimizer)
        queue[: case.batch] = keys

    return work
