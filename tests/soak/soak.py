#!/usr/bin/python3
"""Keeps a server under full load, and fails unless its memory, descriptors and store stay flat.

It runs WEIR_BINARY, or build/release/weir.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import Server, table  # noqa: E402

MIB = 2**20
SAMPLES = 40
# The first fifth of the run is a warm-up. Steady growth from nothing triples a figure between these two.
EARLY, LATE = slice(8, 16), slice(32, 40)

# How far a figure's median may rise: by a factor, and then by an amount. The store holds the last two seconds
# of jobs, so its size follows the machine's speed.
ALLOWED = {"memory MiB": (1.1, 2), "descriptors": (1, 16), "store MiB": (1.5, 0), "unfinished": (1.5, 2000)}

CONFIG = (
    table("server", retention="2s")
    + table("handlers.cat", command=["cat"])
    + table("handlers.failing", command=["false"], max_attempts=2, backoff="10ms")
)


def sample(server):
    metrics = server.metrics()
    return {
        "jobs": metrics.value("weir_jobs_finished_total"),
        "memory MiB": metrics.value("process_resident_memory_bytes") / MIB,
        "descriptors": metrics.value("process_open_fds"),
        "store MiB": sum(file.stat().st_size for file in Path(server.store).iterdir()) / MIB,
        "unfinished": metrics.value("weir_jobs"),
    }


def watch(server, seconds):
    """The samples, and wrk's counts."""
    command = ["wrk", "-t1", "-c128", f"-d{seconds + 1}s", "-T30s", "-sload.lua", server.url]
    samples, began = [], time.monotonic()
    print(*(f"{name:>12}" for name in ["seconds", *sample(server)]))
    with subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            for step in range(1, SAMPLES + 1):
                time.sleep(max(0, began + seconds * step / SAMPLES - time.monotonic()))
                samples.append(sample(server))
                row = [time.monotonic() - began, *samples[-1].values()]
                print(*(f"{value:12,.0f}" for value in row), flush=True)
            return samples, json.loads(wrk.communicate()[0].splitlines()[-1])
        finally:
            wrk.kill()


def judge(samples, counts):
    """Prints the comparison, and returns what is wrong."""
    faults = []
    for name, (factor, amount) in ALLOWED.items():
        early, late = (statistics.median(each[name] for each in samples[part]) for part in (EARLY, LATE))
        most = early * factor + amount
        print(f"{name}: {early:,.1f} early, {late:,.1f} late, at most {most:,.1f}")
        if late > most:
            faults.append(f"{name} grew")
    print(f"{counts['replies']:,} replies, {counts['errors']:,} errors")
    if counts["errors"]:
        faults.append("requests failed")
    if any(before["jobs"] == after["jobs"] for before, after in zip(samples, samples[1:])):
        faults.append("jobs stopped finishing")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="how long to run (default: 10)")
    seconds = round(60 * parser.parse_args().minutes)
    if seconds < 30:
        parser.error("--minutes must be at least 0.5, or the warm-up is too short")
    with tempfile.TemporaryDirectory(prefix="weir-soak-") as folder:
        server = Server(Path(folder), CONFIG, store=f"{folder}/store").start()
        try:
            faults = judge(*watch(server, seconds))
        finally:
            status = server.stop()
    if status != 0:
        faults.append(f"the server exited with {status}")
    sys.exit("soak failed: " + "; ".join(faults) if faults else 0)


if __name__ == "__main__":
    main()
