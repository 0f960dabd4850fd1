"""Groups that time every interface, on servers that differ in their store's size or their config."""

import json
import secrets
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from ..support import wrk
from ..support.rig import Rig, output_of
from ..support.weir import Server
from .commands import time_commands
from .load import record_memory, record_share_of_throughput, record_throughput
from .routes import time_routes
from .scene import CONFIG, add_landmarks, fill
from .sweep import Sweep
from .views import every_view

FEW_JOBS = 1_000  # enough for a full page


def time_interfaces(sweep: Sweep, server: Server) -> None:
    time_routes(sweep.sheet, server)
    time_commands(sweep.sheet, server)
    sweep.browser.time(sweep.sheet, server, every_view(server))


def set_scene(server: Server, jobs: int = FEW_JOBS) -> Server:
    add_landmarks(server)
    fill(server, jobs)
    return server


def stored(sweep: Sweep) -> None:
    # A saved store must not lose its jobs to age.
    config = f'[server]\nretention = "365d"\n{CONFIG}'
    for jobs in sorted({FEW_JOBS, max(FEW_JOBS, sweep.most_jobs // 10), max(FEW_JOBS, sweep.most_jobs)}):
        with sweep.column(jobs) as rig:
            def fill_store(store: str) -> None:
                start = time.perf_counter()
                set_scene(Server(rig, config, store), jobs).stop()
                print(f"  (filled {jobs:,} jobs in {time.perf_counter() - start:.0f} s)", file=sys.stderr)

            store = sweep.stores.filled(rig, str(jobs), fill_store)
            server = sweep.sheet.time_once("start-up", lambda: Server(rig, config, store))
            time_interfaces(sweep, server)
            record_throughput(sweep.sheet, server)
            record_share_of_throughput(sweep.sheet, server, Server(rig, config, name="empty",
                                                                   store=sweep.stores.new(rig, "empty")))
            record_memory(sweep.sheet, server)


def handlers(sweep: Sweep) -> None:
    for count in (100, 1_000):
        config = CONFIG + "".join(
            f'[handlers.h{n}]\ncommand = ["echo", "{{{{word}}}}"]\nparams.word = {{ type = "string" }}\n'
            f'[schedules.s{n}]\nhandler = "h{n}"\npayload = {{ word = "w" }}\ncron = "{n % 60} 3 1 1 *"\n'
            for n in range(count))
        with sweep.column(count) as rig:
            store = sweep.stores.new(rig)
            server = set_scene(sweep.sheet.time_once("start-up", lambda: Server(rig, config, store)))
            jobs = [{"handler": f"h{n}", "payload": {"word": "w"}} for n in range(count)]
            sweep.sheet.time_once("a job for each handler",
                                  lambda: server.run_batches([json.dumps(jobs).encode()], 1))
            time_interfaces(sweep, server)
            record_throughput(sweep.sheet, server)
            record_memory(sweep.sheet, server)


def make_certificate(rig: Rig) -> Path:
    output_of(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", "/CN=weir", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "tls.key",
               "-out", "tls.crt"], rig.folder)
    return rig.folder / "tls.crt"


def access(sweep: Sweep) -> None:
    for name in ("open", "token", "token, TLS"):
        with sweep.column(name) as rig:
            certificate = make_certificate(rig) if "TLS" in name else None
            tls = '[server]\ntls_cert = "tls.crt"\ntls_key = "tls.key"\n' if certificate else ""
            server = set_scene(Server(rig, tls + CONFIG, sweep.stores.new(rig), ca_file=certificate,
                                      token=secrets.token_hex() if "token" in name else ""))
            time_interfaces(sweep, server)
            record_throughput(sweep.sheet, server)


def features(sweep: Sweep) -> None:
    def measure(name: str, config: str = "", fields: str = "", headers: Mapping[str, str] = {}) -> None:
        with sweep.column(name) as rig:
            server = Server(rig, config, sweep.stores.new(rig))
            record_throughput(sweep.sheet, server, fields=fields, headers=headers)
            record_memory(sweep.sheet, server)

    measure("plain")
    measure("idempotency", headers={"Idempotency-Key": f"order-{wrk.SERIAL}"})
    measure("concurrency", "[handlers.echo]\nconcurrency = 4")
    measure("per key", "[handlers.echo]\nconcurrency_per_key = 1", fields=f'"key":"user{wrk.SERIAL}",')
    measure("rate", '[handlers.echo]\nrate = "1000000/s"')
    measure("pruning", '[server]\nretention = "100ms"')
