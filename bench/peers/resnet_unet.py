"""The U-Net on ResNet-34, from torchvision's parts alone, for sides that are multiples of 32."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional


def conv_norm(before: int, after: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(True))


class ResNetUNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        resnet = torchvision.models.resnet34()
        stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.relu)
        first = nn.Sequential(resnet.maxpool, resnet.layer1)
        self.stages = nn.ModuleList([stem, first, resnet.layer2, resnet.layer3, resnet.layer4])
        widths = [(768, 256), (384, 128), (192, 64), (128, 32), (32, 16)]
        self.blocks = nn.ModuleList(nn.Sequential(conv_norm(a, b), conv_norm(b, b)) for a, b in widths)
        self.head = nn.Conv2d(16, classes, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for stage in self.stages:
            x = stage(x)
            skips.append(x)
        skips.pop()
        for block in self.blocks:
            with torch.autocast(x.device.type, enabled=False):  # autocast would widen it to fp32
                x = functional.interpolate(x, scale_factor=2.0)
            x = block(torch.cat([x, skips.pop()], 1) if skips else x)
        return self.head(x)
