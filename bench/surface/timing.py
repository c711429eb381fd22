"""The clocks, and the rule by which every side of every row is timed."""

import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]

LEAST_SECONDS = 0.7


@dataclass(frozen=True)
class Timing:
    """In seconds. `cpu` adds up all threads and child processes."""

    wall: float
    cpu: float

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.wall + other.wall, self.cpu + other.cpu)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_round(work: Work, warm_up: bool = True) -> Timing:
    """As main.cpp does for the library."""
    if warm_up:
        work()
    rounds: list[Timing] = []
    end = time.perf_counter() + LEAST_SECONDS
    while time.perf_counter() < end:
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        rounds.append(Timing(time.perf_counter() - wall, cpu_seconds() - cpu))
    return Timing(min(one.wall for one in rounds), min(one.cpu for one in rounds))


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    finished = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if finished.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} ended with status {finished.returncode}:\n{finished.stderr}")
    return finished.stdout
