"""Throughput and memory, which several groups measure."""

import statistics
import time
from collections.abc import Mapping
from pathlib import Path

from ..support import wrk
from ..support.rig import require
from ..support.weir import Server
from .scene import TEXT
from .sheet import Sheet, Unit

THROUGHPUT = "throughput"


def completion_rate(server: Server, seconds: int, *, connections: int = 64, fields: str = "",
                    headers: Mapping[str, str] = {}, first: int = wrk.SERIALS) -> float:
    """Each client waits for its job, so that no backlog is left. `fields` is JSON with a comma."""
    def succeeded() -> float:
        return server.metrics().sum("weir_jobs_finished_total", 'state="succeeded"')

    body = f'{{{fields}"handler":"echo","payload":{{"n":{wrk.SERIAL},"text":"{TEXT}"}}}}'
    before, start = succeeded(), time.perf_counter()
    replies = wrk.post(f"{server.url}/v1/jobs?wait=1m", body, connections=connections, seconds=seconds,
                       first=first, headers={**server.headers, **headers})
    elapsed = time.perf_counter() - start
    require(succeeded() - before >= replies, "fewer jobs succeeded than were answered")
    return replies / elapsed


def record_throughput(sheet: Sheet, server: Server, *, fields: str = "",
                      headers: Mapping[str, str] = {}) -> None:
    if sheet.wants(THROUGHPUT):
        rates = [completion_rate(server, 1, fields=fields, headers=headers, first=run * wrk.SERIALS)
                 for run in (1, 2, 3)]
        sheet.record(THROUGHPUT, statistics.median(rates), Unit.RATE)


def record_share_of_throughput(sheet: Sheet, server: Server, empty: Server) -> None:
    """They take turns, because a machine's speed drifts more than this differs."""
    name = f"{THROUGHPUT}, as a share of an empty store's"
    if sheet.wants(name):
        shares = [completion_rate(server, 1) / completion_rate(empty, 1) for _ in range(9)]
        sheet.record(name, 100 * statistics.median(shares), Unit.PERCENT, at_least=80)


def record_memory(sheet: Sheet, server: Server) -> None:
    kibibytes = Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    sheet.record("peak resident memory", int(kibibytes) * 1024 / 1e6, Unit.MEGABYTES)
