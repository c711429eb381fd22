"""Writes CamVid with few of its training labels, shrunk so that a CPU can train on it in a minute.

    pip install pillow
    python scripts/camvid_few_labels.py CAMVID FOLDER 48 64

For N of 1, 8 and 64, FOLDER/labeled-N has every Nth training image, and the whole validation and test splits.
FOLDER/unlabeled-N has the other training images, without their masks.
"""

import argparse
from pathlib import Path

from PIL import Image


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, kind in {"camvid": Path, "folder": Path, "height": int, "width": int}.items():
        parser.add_argument(name, type=kind)
    arguments = parser.parse_args()
    size = (arguments.width, arguments.height)

    for split in ("train", "val", "test"):
        for index, path in enumerate(sorted((arguments.camvid / split).iterdir())):
            name = f"{path.stem}.png"
            image = Image.open(path).resize(size, Image.Resampling.BILINEAR)
            mask = Image.open(arguments.camvid / f"{split}annot" / name).resize(size, Image.Resampling.NEAREST)
            for every in (1, 8, 64):
                if split == "train" and index % every != 0:
                    save(image, arguments.folder / f"unlabeled-{every}" / name)
                else:
                    save(image, arguments.folder / f"labeled-{every}" / split / name)
                    save(mask, arguments.folder / f"labeled-{every}" / f"{split}annot" / name)


if __name__ == "__main__":
    main()
