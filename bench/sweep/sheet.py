"""A table of measurements: a line for each thing measured, and a column for each size or setting."""

import enum
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..support.figures import number, verdict
from ..support.program import matches
from ..support.rig import BenchError

T = TypeVar("T")

TRIES = ((7, 0.5), (3, 2))  # so many, as far as they start within so many seconds
# Growth is marked when it exceeds what the work needs by this factor, and by more than the unit's noise.
ALLOWANCE = 2


class Unit(enum.Enum):
    MS = "ms"
    MEGABYTES = "MB"
    RATE = "jobs/s"
    COUNT = "count"
    PERCENT = "%"


NOISE = {Unit.MS: 1, Unit.MEGABYTES: 5}


@dataclass
class Line:
    unit: Unit
    # These are targets for every column.
    under: float | None
    at_least: float | None
    values: dict[int, float] = field(default_factory=dict)  # by column


class Sheet:
    """`linear` holds parts of the names of the lines whose work grows with the size. The rest should not."""

    def __init__(self, only: Sequence[str], linear: Sequence[str]) -> None:
        self.only = only
        self._linear = linear
        self._columns: list[tuple[str, int | None]] = []
        self._lines: dict[str, Line] = {}

    def start_column(self, heading: str, size: int | None = None) -> None:
        self._columns.append((heading, size))

    def wants(self, *names: str) -> bool:
        return any(matches(self.only, name) for name in names)

    def record(self, name: str, value: float, unit: Unit = Unit.MS, *, under: float | None = None,
               at_least: float | None = None) -> None:
        if self.wants(name):
            line = self._lines.setdefault(name, Line(unit, under, at_least))
            line.values[len(self._columns) - 1] = value

    def time_once(self, name: str, action: Callable[[], T]) -> T:
        """For a step that later ones need, so it runs even if its line is not wanted."""
        start = time.perf_counter()
        result = action()
        self.record(name, (time.perf_counter() - start) * 1e3)
        return result

    def time(self, name: str, action: Callable[[Any], T], check: Callable[[T], object], *,
             prepare: Callable[[], Any] = lambda: None, under: float | None = None) -> None:
        """Records the median time of `action`, which is given what `prepare` returns."""
        if not self.wants(name):
            return
        times: list[float] = []
        began = time.perf_counter()
        while any(len(times) < tries and time.perf_counter() - began < seconds for tries, seconds in TRIES):
            prepared = prepare()
            start = time.perf_counter()
            result = action(prepared)
            times.append(time.perf_counter() - start)
            if not check(result):
                raise BenchError(f"{name} gave a wrong answer: {str(result)[:500]}")
        self.record(name, statistics.median(times) * 1e3, under=under)

    def print(self) -> int:
        """Returns the number of lines that missed a target or grew too fast."""
        width = max((len(name) for name in self._lines), default=0)
        print(" " * (width + 10) + "".join(f"{heading:>12}" for heading, _ in self._columns))
        marked = 0
        for name, line in self._lines.items():
            cells = (number(line.values[i]) if i in line.values else "" for i in range(len(self._columns)))
            remarks = [*self._growth(name, line), *_targets(line)]
            marked += not all(is_good for _, is_good in remarks)
            print(f"  {name:<{width}}  {line.unit.value:<6}{''.join(f'{cell:>12}' for cell in cells)}  "
                  f"{'; '.join(text for text, _ in remarks)}".rstrip(), flush=True)
        return marked

    def _growth(self, name: str, line: Line) -> list[tuple[str, bool]]:
        """Between the last two columns. For a rate, it is that of the time for one job."""
        if len(line.values) < 2 or line.unit in (Unit.COUNT, Unit.PERCENT):
            return []
        (left, small), (right, large) = list(line.values.items())[-2:]
        small_size, large_size = self._columns[left][1], self._columns[right][1]
        if not small_size or not large_size:
            return []
        is_rate = line.unit is Unit.RATE
        is_linear = not is_rate and any(part in name for part in self._linear)
        growth = small / large if is_rate else large / small
        is_good = (growth <= ALLOWANCE * (large_size / small_size if is_linear else 1)
                   or abs(large - small) <= NOISE.get(line.unit, 0))
        return [(f"cost x{growth:.1f}{'' if is_good else ' GROWS'}", is_good)]


def _targets(line: Line) -> list[tuple[str, bool]]:
    values = list(line.values.values())
    targets = []
    if line.under:
        targets.append((f"under {line.under:g}", max(values) < line.under))
    if line.at_least:
        targets.append((f"at least {line.at_least:g}", min(values) >= line.at_least))
    return [(f"{text}: {verdict(is_met)}", is_met) for text, is_met in targets]
