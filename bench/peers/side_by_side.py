"""Times kerf's training step and PyTorch's back to back, and prints a table.

python bench/peers/side_by_side.py steel street steel:12x384x608 --mode compile
python bench/peers/side_by_side.py steel:4x128x800 --device cpu --precision f32
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def result_of(*command: str | Path) -> Any:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD[:NxHxW]")
    parser.add_argument("--kerf", default="build/kerf")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="bf16")
    parser.add_argument("--mode", default="graph", help="PyTorch's: see torch_step.py")
    options = parser.parse_args()

    print("| Workload | kerf, ms | PyTorch, ms | Ratio | kerf, MiB | PyTorch, MiB |\n|---|---|---|---|---|---|")
    for workload in options.workloads:
        name, _, shape = workload.partition(":")
        arguments = [name, "--device", options.device, "--precision", options.precision]
        if shape:
            batch, _, size = shape.partition("x")
            arguments += ["--batch", batch, "--size", size]
        ours = result_of(options.kerf, "bench", "--json", *arguments)
        theirs = result_of(
            sys.executable, Path(__file__).with_name("torch_step.py"), "--mode", options.mode, *arguments
        )
        print(
            f"| {name} {ours['batch']}x{ours['size']} | {ours['ms_per_step']:.2f} | {theirs['ms_per_step']:.2f} "
            f"| {theirs['ms_per_step'] / ours['ms_per_step']:.2f} | {ours['peak_mib']} | {theirs['peak_mib'] or ''} |",
            flush=True,
        )
    print(f"\n{ours['device']}, {options.precision}; PyTorch {theirs['version']}, mode {options.mode}")


if __name__ == "__main__":
    main()
