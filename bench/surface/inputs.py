"""What the rows work on: sizes that nobody tuned for, and the files that are generated at those sizes."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from timing import output_of


@dataclass(frozen=True)
class Case:
    batch: int
    size: tuple[int, int]
    channels: int
    classes: int
    model: str = "unet"
    encoder: str = "resnet18"

    def __str__(self) -> str:
        classes = f", {self.classes} classes" if self.classes else ""
        return f"{self.batch}x{self.size[0]}x{self.size[1]}x{self.channels}{classes}"


@dataclass(frozen=True)
class Setup:
    """The same for all rows."""

    programs: Path
    device: str
    precision: str
    threads: int
    scratch: Path

    def kerf(self, *words: object) -> str:
        return output_of(self.programs / "kerf", *words)

    @property
    def compute(self) -> list[str]:
        return [f"--device={self.device}", f"--precision={self.precision}"]

    @property
    def out(self) -> Path:
        """A folder for a row's results, which is empty when the row starts."""
        return self.scratch / "out"


class DataSet:
    """JPEG images and PNG masks. The case's batch is the number of validation images, which a model gets to see."""

    TRAINING_PER_VALIDATION = 7
    STEPS = 8
    TILE = 256

    def __init__(self, case: Case, setup: Setup) -> None:
        self.case, self.setup = case, setup
        self.folder = setup.scratch / str(case)
        self.root = self.folder / "data"
        self.truth, self.guesses = self.folder / "truth", self.folder / "guesses"  # to be scored
        self.unlabelled = self.folder / "unlabelled"
        self.batch = 16 if case.batch >= 16 else 1
        # Trained on smaller crops, kerf would predict in overlapping windows, which the peers do not.
        self.crop = (min(case.size[0], 256), min(case.size[1], 256))
        random = np.random.default_rng(0)
        colours = random.uniform(30, 220, (case.classes, case.channels))
        for index in range((1 + self.TRAINING_PER_VALIDATION) * case.batch):
            split = "val" if index < case.batch else "train"
            mask = self.blotches(random)
            pixels = (colours[mask] + random.normal(0, 6, (*case.size, case.channels))).clip(0, 255).astype(np.uint8)
            self.save(pixels.squeeze(), self.root / split / "images" / f"{index}.jpg")
            self.save(mask, self.root / split / "masks" / f"{index}.png")
            self.save(mask, self.truth / f"{index}.png")
            self.save(np.roll(mask, 3, axis=1), self.guesses / f"{index}.png")
            if split == "val":
                self.save(255 - pixels.squeeze(), self.unlabelled / f"{index}.jpg")

    def blotches(self, random: np.random.Generator) -> np.ndarray:
        """Regions of about 24 pixels a side, with wavy borders."""
        ys, xs = np.indices(self.case.size)
        rows, columns = (
            ((ys + 6 + 6 * np.sin(xs / 9)) / 24).astype(int),
            ((xs + 6 + 6 * np.sin(ys / 7)) / 24).astype(int),
        )
        labels = random.integers(self.case.classes, size=(rows.max() + 1, columns.max() + 1), dtype=np.uint8)
        return np.asarray(labels[rows, columns])

    @staticmethod
    def save(pixels: np.ndarray, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(file)

    def files(self, kind: str, split: str = "*") -> list[Path]:
        return sorted(self.root.glob(f"{split}/{kind}/*"))

    def training_options(self) -> list[str]:
        options = {
            "model": self.case.model,
            "encoder": self.case.encoder,
            "weights": "none",
            "classes": self.case.classes,
            "loss": "ce",
            "epochs": 1,
            "steps-per-epoch": self.STEPS,
            "batch": self.batch,
            "shrink": 1,
            "crop": "{}x{}".format(*self.crop),
            "norm-batches": 0,
            "val-images": self.case.batch,
        }
        return [f"--{name}={value}" for name, value in options.items()]

    @functools.cached_property
    def run(self) -> Path:
        run = self.folder / "run"
        self.setup.kerf("train", self.root, *self.training_options(), *self.setup.compute, "--out", run)
        return run

    @functools.cached_property
    def model_file(self) -> Path:
        """Away from its run, where `eval` would also write the report."""
        return Path(shutil.copy(self.run / "best.safetensors", self.folder))

    @functools.cached_property
    def state_dict(self) -> Path:
        """The same weights for PyTorch."""
        file = self.folder / "exported.safetensors"
        self.setup.kerf("export", self.run, "--out", file)
        return file


@functools.cache
def data_set(case: Case, setup: Setup) -> DataSet:
    return DataSet(case, setup)
