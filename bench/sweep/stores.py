"""New stores of either kind, and filled ones that can be saved between sweeps."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..support.rig import Rig, output_of

KINDS = ("sqlite", "postgres")


@dataclass(frozen=True)
class Stores:
    kind: str
    saved_in: Path | None

    def new(self, rig: Rig, name: str = "store") -> str:
        return rig.new_database() if self.kind == "postgres" else str(rig.folder / name)

    def filled(self, rig: Rig, name: str, fill: Callable[[str], None]) -> str:
        """A store that `fill` has worked on, now or in an earlier sweep. A saved one is only copied."""
        saved = self.saved_in / f"{self.kind}-{name}" if self.saved_in else None
        store = (_filled_database if self.kind == "postgres" else _filled_folder)(rig, saved, fill)
        # Otherwise the kernel would still be writing it during the measurement.
        os.sync()
        return store


def _copy(source: Path, target: Path) -> None:
    """With owners and modes, which PostgreSQL checks. The target appears whole or not at all."""
    partial = target.with_suffix(".partial")
    for folder in (partial, target):
        shutil.rmtree(folder, ignore_errors=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    output_of(["cp", "--archive", str(source), str(partial)], target.parent)
    partial.rename(target)


def _filled_folder(rig: Rig, saved: Path | None, fill: Callable[[str], None]) -> str:
    store = rig.folder / "store"
    if saved and saved.exists():
        _copy(saved, store)
    else:
        fill(str(store))
        if saved:
            _copy(store, saved)
    return str(store)


def _filled_database(rig: Rig, saved: Path | None, fill: Callable[[str], None]) -> str:
    postgres = rig.site.start_postgres(rig.cleanup)
    if saved and saved.exists():
        postgres.stop("fast")
        _copy(saved, postgres.folder)
        postgres.password = (saved / "password").read_text()
    else:
        fill(postgres.url("postgres"))
        postgres.stop("fast")
        if saved:
            _copy(postgres.folder, saved)
    postgres.start()
    return str(postgres.url("postgres"))
