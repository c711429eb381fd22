"""Trans4Trans on the Pyramid Vision Transformer, in PyTorch and under its authors' tensor names. No package has them.

It is the reference of kerf's parity tests and the peer of its timings. Tokens stay [batch, height, width, channels].
"""

import math
from collections.abc import Sequence

import torch
from timm.layers.drop import DropPath
from torch import Tensor, nn
from torch.nn import functional

DEPTHS = {"tiny": (2, 2, 2, 2), "small": (3, 4, 6, 3), "medium": (3, 4, 18, 3)}
WIDTHS = (64, 128, 320, 512)
HEAD_WIDTH = 64
DECODER_WIDTH = 64


def to_tokens(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def to_planes(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def resize(planes: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    return functional.interpolate(planes, tuple(size), mode="bilinear", align_corners=align_corners)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, reduction: int, bias: bool) -> None:
        super().__init__()
        self.heads = heads
        self.reduction = reduction
        self.q = nn.Linear(width, width, bias)
        self.kv = nn.Linear(width, 2 * width, bias)
        self.proj = nn.Linear(width, width)
        if reduction > 1:
            self.sr = nn.Conv2d(width, width, reduction, reduction)
            self.norm = nn.LayerNorm(width)

    def split_heads(self, x: Tensor) -> Tensor:
        return x.flatten(1, 2).view(len(x), -1, self.heads, x.shape[-1] // self.heads).transpose(1, 2)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.norm(to_tokens(self.sr(to_planes(x)))) if self.reduction > 1 else x
        q, k, v = map(self.split_heads, (self.q(x), *self.kv(reduced).chunk(2, dim=-1)))
        y: Tensor = self.proj(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape))
        return y


class FeedForward(nn.Module):
    def __init__(self, width: int, expansion: int, activation: nn.Module, mixes: bool = False) -> None:
        super().__init__()
        wide = width * expansion
        self.fc1 = nn.Linear(width, wide)
        self.dwconv = nn.ModuleDict({"dwconv": nn.Conv2d(wide, wide, 3, padding=1, groups=wide)} if mixes else {})
        self.activation = activation
        self.fc2 = nn.Linear(wide, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        for depthwise in self.dwconv.values():
            x = to_tokens(depthwise(to_planes(x)))
        y: Tensor = self.fc2(self.activation(x))
        return y


class Block(nn.Module):
    def __init__(self, width: int, attention: Attention, feed_forward: FeedForward, drop_path: float = 0) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attn = attention
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = feed_forward
        self.drop_path = DropPath(drop_path)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.drop_path(self.attn(self.norm1(x)))
        y: Tensor = x + self.drop_path(self.mlp(self.norm2(x)))
        return y


class Pvt(nn.Module):
    """Gives the four stages' maps, channels first."""

    def __init__(self, size: str) -> None:
        super().__init__()
        depths = DEPTHS[size]
        drop_paths = iter(torch.linspace(0, 0.1, sum(depths)).tolist())
        stages = zip((3, *WIDTHS), WIDTHS, depths, (4, 2, 2, 2), (8, 4, 2, 1), (8, 8, 4, 4), strict=False)
        for stage, (before, width, depth, patch, reduction, expansion) in enumerate(stages, 1):
            embed = {"proj": nn.Conv2d(before, width, patch, patch), "norm": nn.LayerNorm(width)}
            positions = (112 >> stage) ** 2 + (stage == 4)  # the last table starts with a class token's row
            blocks = nn.Sequential()
            for _ in range(depth):
                attention = Attention(width, width // HEAD_WIDTH, reduction, bias=True)
                blocks.append(Block(width, attention, FeedForward(width, expansion, nn.GELU()), next(drop_paths)))
            self.add_module(f"patch_embed{stage}", nn.ModuleDict(embed))
            self.register_parameter(f"pos_embed{stage}", nn.Parameter(0.02 * torch.randn(1, positions, width)))
            self.add_module(f"block{stage}", blocks)

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = []
        for stage in range(1, 5):
            embed, table, blocks = (getattr(self, f"{kind}{stage}") for kind in ("patch_embed", "pos_embed", "block"))
            x = embed.norm(to_tokens(embed.proj(x)))
            side = math.isqrt(table.shape[1])
            grid = to_planes(table[:, -side * side :].view(1, side, side, -1))
            x = to_planes(blocks(x + to_tokens(resize(grid, x.shape[1:3], align_corners=False))))
            levels.append(x)
        return levels


class ParsingModule(Block):
    def __init__(self, before: int, reduction: int, mixes: bool) -> None:
        width = DECODER_WIDTH
        attention = Attention(width, 2, reduction, bias=False)
        super().__init__(width, attention, FeedForward(width, 2, nn.Hardswish(), mixes))
        self.proj = nn.ModuleDict({"proj": nn.Linear(before, width), "norm": nn.LayerNorm(width)})

    def forward(self, x: Tensor) -> Tensor:
        return to_planes(super().forward(self.proj["norm"](self.proj["proj"](to_tokens(x)))))


class Trans4Trans(nn.Module):
    """`widths` are those of the encoder's last four maps. `mixes` makes the authors' second version, for MiT."""

    def __init__(self, encoder: nn.Module, classes: int, widths: Sequence[int] = WIDTHS, mixes: bool = False) -> None:
        super().__init__()
        self.encoder = encoder
        self.fpt_head = nn.ModuleDict({"pred": nn.Conv2d(DECODER_WIDTH, classes, 1)})
        for level, (width, reduction) in enumerate(zip(widths, (4, 4, 4, 1), strict=True), 1):
            self.fpt_head[f"head{level}"] = ParsingModule(width, reduction, mixes)

    def forward(self, images: Tensor) -> Tensor:
        total, *coarser = (self.fpt_head[f"head{i}"](x) for i, x in enumerate(self.encoder(images)[-4:], 1))
        for x in coarser:
            total = total + resize(x, total.shape[2:], align_corners=True)
        return resize(self.fpt_head["pred"](total), images.shape[2:], align_corners=True)
