"""Copies a folder's images as small PNG files, so that a CPU can train on them in a minute.

    pip install pillow
    python scripts/shrink_images.py CAMVID small 48 64

The files in a folder named like trainannot/ are masks, and keep their values. A CSV file is copied as it is.
"""

import argparse
import shutil
from pathlib import Path

from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, kind in {"source": Path, "folder": Path, "height": int, "width": int}.items():
        parser.add_argument(name, type=kind)
    arguments = parser.parse_args()

    for path in sorted(arguments.source.rglob("*.*")):
        copy = arguments.folder / path.relative_to(arguments.source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".csv":
            shutil.copyfile(path, copy)
        elif path.suffix in (".jpg", ".png"):
            blend = Image.Resampling.NEAREST if path.parent.name.endswith("annot") else Image.Resampling.BILINEAR
            Image.open(path).resize((arguments.width, arguments.height), blend).save(copy.with_suffix(".png"))


if __name__ == "__main__":
    main()
