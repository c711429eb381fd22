"""Measures what `kerf train` gives with no option but those that say how to read and split the data.

    python3 bench/defaults.py --kerf build/kerf --data $KERF_DATA [curve] [camvid] [kolektor] [samples]

`curve` gives CamVid's validation score against the time allowed, and `camvid` the test score of the plain command.
"""

import argparse
import csv
import json
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDS = 3


@dataclass
class Kerf:
    program: Path
    scratch: Path
    options: list[str]
    weights: list[str]
    seeds: list[int]
    times: list[str]

    @property
    def run(self) -> Path:
        return self.scratch / "run"

    def call(self, *arguments: object) -> Any:
        command = [str(word) for word in (self.program, *arguments, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def train(self, *arguments: object) -> str:
        """Returns the steps, the time of the whole command, and any validation score."""
        start = time.monotonic()
        summary = self.call("train", *arguments, *self.options, "--out", self.run, "--overwrite")
        effort = f"{summary['steps']} steps in {time.monotonic() - start:.0f} s"
        return effort if summary["best_score"] is None else f"{effort}, validation mIoU {summary['best_score']:.3f}"


def read_rows(file: Path) -> list[list[str]]:
    with file.open(newline="") as text:
        return list(csv.reader(text))[1:]


def read_defects(file: Path) -> dict[str, set[int]]:
    """The pixels of each image of a run-length CSV."""
    defects: dict[str, set[int]] = {}
    for image, _, runs in read_rows(file):
        numbers = [int(word) for word in runs.split()]
        pixels = defects.setdefault(image, set())
        for start, length in zip(numbers[::2], numbers[1::2], strict=True):
            pixels.update(range(start, start + length))
    return defects


def predict_held_out(kerf: Kerf, images: Path) -> dict[str, set[int]]:
    with tempfile.TemporaryDirectory() as scratch:
        held_out, found = Path(scratch, "images"), Path(scratch, "found.csv")
        for name, split, *_ in read_rows(kerf.run / "split.csv"):
            if split == "val":
                copy = held_out / (images.parent / name).relative_to(images)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(images.parent / name, copy)
        kerf.call("predict", kerf.run, held_out, "--rle", found, "--out", Path(scratch, "masks"))
        return read_defects(found)


def curve(kerf: Kerf, data: Path) -> None:
    for weights in kerf.weights:
        for allowed in kerf.times:
            effort = kerf.train(data / "camvid", "--void", 11, "--weights", weights, "--time", allowed)
            print(f"CamVid, weights {weights}, --time {allowed}: {effort}", flush=True)


def camvid(kerf: Kerf, data: Path) -> None:
    for weights in kerf.weights:
        for seed in kerf.seeds:
            effort = kerf.train(data / "camvid", "--void", 11, "--weights", weights, "--seed", seed)
            miou = kerf.call("eval", kerf.run, "--split", "test")["miou"]
            print(f"CamVid test, weights {weights}, seed {seed}: mIoU {miou:.3f}; {effort}", flush=True)


def kolektor(kerf: Kerf, data: Path) -> None:
    labels = data / "kolektorsdd/labels_rle.csv"
    truth = read_defects(labels)
    found: dict[str, set[int]] = {}
    for fold in range(FOLDS):
        effort = kerf.train(labels, "--group", "folder", "--folds", FOLDS, "--fold", fold, "--weights", kerf.weights[0])
        print(f"Kolektor, fold {fold}: {effort}", flush=True)
        found |= predict_held_out(kerf, labels.parent / "images")
    shared = sum(len(truth[image] & found[image]) for image in truth)
    dice = 2 * shared / sum(len(truth[image]) + len(found[image]) for image in truth)
    defective = [image for image in truth if truth[image]]
    missed = sum(not truth[image] & found[image] for image in defective)
    alarms = sum(bool(found[image]) for image in truth if not truth[image])
    print(
        f"Kolektor: pooled Dice {dice:.3f}; {missed} of {len(defective)} defective images missed; "
        f"{alarms} of {len(truth) - len(defective)} sound ones have a pixel marked",
        flush=True,
    )


def samples(kerf: Kerf, data: Path) -> None:
    glass = ["--images", "real-val/d435/*-transparent-rgb-img.jpg", "--masks", "real-val/d435/*-mask.png"]
    sets: dict[str, list[object]] = {
        "Severstal sample": [data / "severstal_sample/train.csv"],
        "ClearGrasp": [data / "cleargrasp_sample", *glass],
        "COCO tiny": [data / "coco_tiny"],
    }
    for name, arguments in sets.items():
        effort = kerf.train(*arguments, "--train-on-all", "--weights", kerf.weights[0])
        scores = kerf.call("eval", kerf.run, "--split", "train")
        first = 1 if "confusion" in scores else 0  # with one label a pixel, class 0 is the background
        ious = [iou for iou, pixels in zip(scores["iou"][first:], scores["pixels"][first:], strict=True) if pixels]
        print(
            f"{name}, training images: {sum(iou > 0 for iou in ious)} of {len(ious)} foreground classes found, "
            f"mean IoU {sum(ious) / len(ious):.3f}, best {max(ious):.3f}; {effort}",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (curve, camvid, kolektor, samples)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kerf", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--options", type=shlex.split, default=[], help="added to every training")
    parser.add_argument(
        "--weights", nargs="+", default=["imagenet", "none"], help="CamVid takes each, the rest the first"
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--times", nargs="+", default=["10s", "20s", "40s", "60s"])
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"expected {', '.join(parts)}; got {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        kerf = Kerf(
            program=arguments.kerf.resolve(),
            scratch=Path(scratch),
            options=arguments.options,
            weights=arguments.weights,
            seeds=arguments.seeds,
            times=arguments.times,
        )
        for name in arguments.parts:
            parts[name](kerf, arguments.data)


if __name__ == "__main__":
    main()
