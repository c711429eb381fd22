"""Times all that a user can call, beside PyTorch or the usual Python tool, and prints a table by rising ratio.

    python3 bench/surface/run.py --build build
    python3 bench/surface/run.py 'infer|predict' --threads 1 --clock cpu --json rows.json

docs/performance.md describes the rows.
"""

import argparse
import functools
import importlib.metadata
import importlib.util
import json
import os
import pkgutil
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from inputs import Setup
from jobs import Job, Peer, all_jobs
from table import Row, Table
from timing import Timing, best_round, output_of

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("torch", "segmentation_models_pytorch", "onnxruntime", "numpy", "pillow", "scipy")


@functools.cache
def python_start_up(imports: str) -> Timing:
    return best_round(lambda: output_of(sys.executable, "-c", f"import {imports}"), warm_up=False)


def time_peer(peer: Peer, job: Job, setup: Setup) -> Timing:
    work = pkgutil.resolve_name(peer.function)(job.case, setup)
    if setup.device == "cpu":
        return best_round(work)
    import torch

    return best_round(lambda: (work(), torch.cuda.synchronize()))


def rows_of(job: Job, setup: Setup, skipped: list[str]) -> Iterator[Row]:
    shutil.rmtree(setup.out, ignore_errors=True)
    setup.out.mkdir()
    words = job.words()
    library = Timing(**json.loads(output_of(setup.programs / "kerf_surface", *words)))
    for peer in job.peers:
        try:
            theirs = time_peer(peer, job, setup)
        except ModuleNotFoundError as error:
            skipped.append(f"{job.name} at {job.case}, beside {peer.label}: {error.name} is not installed")
            continue
        yield Row(job.name, str(job.case), "library", peer.label, library, theirs)
        if job.imports:
            command = best_round(lambda: setup.kerf(*words), warm_up=False)
            yield Row(job.name, str(job.case), "command", peer.label, command, theirs + python_start_up(job.imports))


def start_up_rows(setup: Setup, skipped: list[str]) -> Iterator[Row]:
    if importlib.util.find_spec("torch") is None:
        skipped.append("start-up, beside PyTorch: torch is not installed")
        return
    ours = best_round(lambda: setup.kerf("--version"))
    yield Row("start-up", "", "command", "PyTorch", ours, python_start_up("torch"))


def heading(setup: Setup, clock: str) -> str:
    installed = {found.name.lower().replace("-", "_"): found.version for found in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    beside_the_point = ("recipes", "GPUs") if setup.device == "cpu" else ("recipes",)
    kerf = "; ".join(line for line in setup.kerf("--version").splitlines() if not line.startswith(beside_the_point))
    compute = f"{setup.device} in {setup.precision}, {setup.threads} thread(s)"
    return f"{kerf}. On {compute}, by the {clock} clock. {versions}."


def measure(wanted: re.Pattern[str], setup: Setup, clock: str) -> tuple[Table, int]:
    """Also counts the jobs that failed."""
    table, failures = Table(heading(setup, clock), clock, [], []), 0
    for job in all_jobs(setup):
        if not wanted.search(f"{job.name} {job.case}"):
            continue
        try:
            for row in rows_of(job, setup, table.skipped):
                table.rows.append(row)
                print(table.line(row), file=sys.stderr, flush=True)
        except RuntimeError as error:  # as PyTorch's are too
            print(f"error: {error}", file=sys.stderr)
            table.skipped.append(f"{job.name} at {job.case} failed")
            failures += 1
    if wanted.search("start-up"):
        table.rows += start_up_rows(setup, table.skipped)
    return table, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="?", default="", type=re.compile, help="a pattern in 'JOB INPUT'")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder of kerf and kerf_surface")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--precision", choices=("bf16", "f32"), help="for both sides; f32 on a CPU, bf16 on a GPU")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--clock", choices=("wall", "cpu"), default="wall", help="cpu suits one thread on a busy machine"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows there")
    options = parser.parse_args()
    if not (options.build / "kerf_surface").exists():
        parser.error(f"{options.build} has no kerf_surface: run make, or name another folder with --build")

    os.environ["OMP_NUM_THREADS"] = str(options.threads)  # for kerf, and for PyTorch, which is not imported yet
    sys.path += [str(ROOT / "bench/peers"), str(ROOT / "tests/fixtures")]
    precision = options.precision or ("f32" if options.device == "cpu" else "bf16")
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(options.build.resolve(), options.device, precision, options.threads, Path(scratch))
        table, failures = measure(options.rows, setup, options.clock)
    if not table.rows and not table.skipped:
        parser.error(f"no row matches '{options.rows.pattern}'")
    print(table.markdown())
    if options.json:
        options.json.write_text(table.json() + "\n")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
