"""Runs the files that export_cases wrote, and compares the results with kerf's logits. See scripts/check-export."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from safetensors import safe_open
from safetensors.numpy import load_file

BOUND = 1e-4
BATCHES = (1, 2, 3)


class Case:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = load_file(folder / "results.safetensors")
        self.metadata = safe_open(folder / "model.safetensors", "np").metadata()
        self.classes = json.loads(self.metadata["classes"])

    def images(self, batch: int) -> Any:
        return self.results[f"images{batch}"].transpose(0, 3, 1, 2).astype(np.float32)

    def error_of(self, logits: Any, batch: int) -> float:
        """The largest difference from kerf's, as a share of the range that each class's logits span."""
        ours = self.results[f"logits{batch}"].transpose(0, 3, 1, 2)[:, : len(self.classes)]
        assert logits.shape == ours.shape, (logits.shape, ours.shape)
        pixels = (0, 2, 3)
        return float((np.abs(logits - ours).max(pixels) / np.ptp(ours, pixels)).max())

    def onnx_errors(self) -> list[float]:
        session = onnxruntime.InferenceSession(self.folder / "model.onnx", providers=["CPUExecutionProvider"])
        assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == self.classes
        return [self.error_of(session.run(["logits"], {"image": self.images(n)})[0], n) for n in BATCHES]

    def original_error(self) -> float:
        import torch
        from originals import original
        from safetensors.torch import load_file as load_tensors

        model = original(self.metadata["architecture"], self.metadata["encoder"], len(self.classes)).eval()
        if self.metadata["architecture"] == "segformer":  # the authors' head inherits this, and transformers' does not
            model.get_submodule("decode_head").add_module("conv_seg", torch.nn.Conv2d(128, len(self.classes), 1))
        tensors = load_tensors(self.folder / "model.safetensors")
        assert tensors.keys() == model.state_dict().keys(), tensors.keys() ^ model.state_dict().keys()
        model.load_state_dict(tensors, strict=True)

        mean, deviation = (np.reshape(json.loads(self.metadata[key]), (-1, 1, 1)) for key in ("mean", "deviation"))
        with torch.no_grad():
            logits = model(torch.from_numpy((self.images(1) - mean) / deviation).float())
        return self.error_of((logits["out"] if isinstance(logits, dict) else logits).numpy(), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--originals", action="store_true", help="also load the safetensors in PyTorch")
    arguments = parser.parse_args()

    errors: list[float] = []
    for folder in sorted(arguments.folder.iterdir()):
        case = Case(folder)
        row = case.onnx_errors()
        if arguments.originals and not case.metadata.keys() & {"size", "shrink", "window"}:
            row.append(case.original_error())
        print(f"{folder.name:32}", *(f"{error:.1e}" for error in row), flush=True)
        errors += row
    return 0 if errors and all(error <= BOUND for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
