"""The results, with the worst ratio first."""

import json
from dataclasses import asdict, dataclass

from timing import Timing


@dataclass(frozen=True)
class Row:
    name: str
    input: str
    way: str  # "library", or "command", where both sides start a process
    peer: str
    ours: Timing
    theirs: Timing


@dataclass
class Table:
    heading: str
    clock: str
    rows: list[Row]
    skipped: list[str]

    def seconds(self, timing: Timing) -> float:
        return timing.cpu if self.clock == "cpu" else timing.wall

    def ratio(self, row: Row) -> float:
        return self.seconds(row.theirs) / self.seconds(row.ours)

    def line(self, row: Row) -> str:
        ours, theirs = (f"{1000 * self.seconds(timing):.1f}" for timing in (row.ours, row.theirs))
        return f"| {row.name} | {row.input} | {row.way} | {ours} | {row.peer} | {theirs} | {self.ratio(row):.2f} |"

    def markdown(self) -> str:
        lines = [self.heading, "", "| Job | Input | Through | kerf, ms | Peer | Peer, ms | Ratio |", "|---" * 7 + "|"]
        lines += [self.line(row) for row in sorted(self.rows, key=self.ratio)]
        if self.skipped:
            lines += ["", "Skipped:", "", *(f"- {reason}" for reason in self.skipped)]
        return "\n".join(lines)

    def json(self) -> str:
        rows = [asdict(row) | {"ratio": self.ratio(row)} for row in sorted(self.rows, key=self.ratio)]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2)
