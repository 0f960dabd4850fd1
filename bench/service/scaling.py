"""Weir against itself: under overload, and on several nodes."""

import itertools
import json
import os
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from ..support import wrk
from ..support.figures import percentile
from ..support.rig import Rig, require
from ..support.weir import BINARY, ENVIRONMENT, Server
from .workloads import RATE, Figures

SPIN = {"handler": "spin", "payload": {"us": 10_000}}
SLEEP = {"handler": "sleep", "payload": {"ms": 50}}
OVERLOAD_LENGTH = 20  # times --seconds

ADMIN_P99 = "admin p99, ms"
ACCEPTED = "accepted/s"
LOAD_SHARE = "CPU taken by the load generator, %"


def moment(job: Any, field: str) -> float:
    return datetime.fromisoformat(job[field]).timestamp()


def checked_jobs(server: Server, least_seconds: float) -> list[Any]:
    """The jobs that succeeded. Each took its time, and none failed."""
    require(not next(server.jobs("&state=failed"), None), "a job failed")
    jobs = list(server.jobs("&state=succeeded"))
    for job in jobs:
        # Time stamps are rounded.
        took = moment(job, "finished_at") - moment(job, "started_at") + 1e-5
        require(job["attempt"] == 1 and took >= least_seconds, f"a job did not run once and in full: {job}")
    return jobs


def spin_rate(server: Server, start: float, end: float) -> float:
    jobs = checked_jobs(server, 0.01)
    return sum(start <= moment(job, "finished_at") < end for job in jobs) / (end - start)


def threads_of(server: Server) -> int:
    return int(server.client().get("/v1/pools/default")["max_pool_size"])


def capacity(server: Server, seconds: int) -> float:
    """Two jobs for each thread, so that none idles and no queue fills. The first second is left out."""
    start = time.time()
    wrk.post(f"{server.url}/v1/jobs?wait=1m", json.dumps(SPIN), connections=2 * threads_of(server),
             seconds=1 + seconds)
    server.wait_until_idle()
    return spin_rate(server, start + 1, start + 1 + seconds)


def at_capacity(rig: Rig, seconds: int) -> Figures:
    return {RATE: capacity(Server(rig), 2 * seconds)}


def overloaded(rig: Rig, seconds: int) -> Figures:
    server = Server(rig)
    rate = round(10 * capacity(server, 1))
    length = OVERLOAD_LENGTH * seconds
    admin = server.client(admin=True)
    job = admin.get("/v1/jobs?limit=1")["jobs"][0]
    paths = itertools.cycle(["/healthz", "/readyz", "/metrics", "/v1/pools", f"/v1/jobs/{job['id']}"])
    accepted_before = server.metrics().sum("weir_jobs_submitted_total")

    # A reply is held for up to 2 s, so the rate needs twice as many connections. The load outlasts the clock.
    load = rig.spawn("load", [
        BINARY, "load", f"--url={server.url}", "--handler=spin", f"--rate={rate}",
        f"--payload={json.dumps(SPIN['payload'])}", f"--connections={min(2 * rate, 10_000)}",
        f"--duration={2 * length}s", f"--timeout={2 * length}s"], ENVIRONMENT)
    start = time.time()
    waits = []
    while time.time() < start + length:
        sent = time.perf_counter()
        admin.request("GET", next(paths))
        waits.append(time.perf_counter() - sent)
        time.sleep(0.05)
    end = time.time()
    load_seconds = int(Path(f"/proc/{load.pid}/schedstat").read_text().split()[0]) / 1e9
    accepted = server.metrics().sum("weir_jobs_submitted_total") - accepted_before
    require(admin.get("/v1/pools/default")["saturated"], "the load did not saturate the pool")
    rig.check_processes()
    admin.post("/v1/pools/default/pause")
    return {RATE: spin_rate(server, start, end), ACCEPTED: accepted / (end - start),
            ADMIN_P99: percentile(waits, 99) * 1e3,
            LOAD_SHARE: 100 * load_seconds / (end - start) / len(os.sched_getaffinity(0))}


def on_nodes(count: int, rig: Rig, seconds: int) -> Figures:
    """One node gets all the jobs, in one batch, and the database has to spread them."""
    database = rig.new_database()
    first, *_ = [Server(rig, store=database, name=f"node{number}") for number in range(count)]
    jobs_a_second = count * threads_of(first) * 20
    warm_up, _ = first.run_batches([json.dumps([SLEEP] * (jobs_a_second // 4)).encode()], 1)
    completed, elapsed = first.run_batches([json.dumps([SLEEP] * (jobs_a_second * seconds)).encode()], 1)
    require(len(checked_jobs(first, 0.05)) == warm_up + completed, "jobs are missing from the store")
    return {RATE: completed / elapsed}
