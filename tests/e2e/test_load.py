"""`weir load` and `weir health`, and through them the client."""

import json
import signal
import socket
import ssl
import subprocess

import pytest
from harness import BINARY, PATIENCE, run_weir, table, wait_until


def load(server, *flags, status=0, **variables):
    """The summary."""
    result = run_weir("load", "--json", *flags, env={"WEIR_URL": server.url, **variables})
    assert result.returncode == status, result
    return json.loads(result.stdout)


@pytest.fixture
def start_load():
    processes = []

    def start(server, *flags):
        processes.append(subprocess.Popen([BINARY, "load", "--json", "--url", server.url, *flags], env={},
                                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        wait_until(lambda: server.admin.get("/v1/jobs", limit=1).expect(200)["jobs"], "the first job")
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def summary_of(process, status=0):
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, errors
    return json.loads(output)


@pytest.fixture
def closed_port():
    """A URL whose port is taken, and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def test_load_submits_what_it_reports_and_shows_progress(server):
    result = run_weir("load", "--url", server.url, "--rate", "40/s", "--duration", "1.5s",
                      "--payload", '{"a": 1}')
    assert result.returncode == 0
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["requests", "60"], ["accepted", "60,"], ["latency", "p50"]]
    assert "accepted/s" in result.stderr
    assert [job["payload"] for job in server.client.jobs(full="true")] == [{"a": 1}] * 60


def test_waves_last_one_period_unless_told_otherwise(server):
    flags = ["--pattern", "Waves", "--rate", "160", "--period", "1s"]
    assert load(server, *flags)["accepted"] == 101
    assert load(server, *flags, "--duration", "1.25s")["accepted"] == 101 + 2 + 24


def test_load_keeps_to_its_schedule_while_replies_are_held(weir, gate, start_load):
    server = weir(table("pools.default", max_pool_size=1) + gate.handler())
    process = start_load(server, "--handler", "gate", "--payload", '"a"', "--wait", "--rate", "20",
                         "--duration", "1s")
    wait_until(lambda: len(server.admin.jobs()) == 20, "every job, though none has been answered")
    gate.release("a")
    summary = summary_of(process)
    assert summary["accepted"] == 20 and summary["latency_seconds"]["p50"] >= 0.45


def test_latency_counts_the_time_that_a_request_waited_for_a_connection(server):
    summary = load(server, "--handler", "sleep", "--payload", '{"ms":100}', "--wait", "--connections", "1",
                   "--rate", "100", "--duration", "1s")
    assert summary["requests"] == summary["accepted"] + summary["unsent"] == 100
    assert 1 <= summary["accepted"] == len(server.client.jobs()) <= 11
    # Each reply came about 0.1 s after its request was sent.
    assert summary["latency_seconds"]["p50"] >= 0.4


def test_an_impossible_rate_still_ends_on_time(server):
    summary = load(server, "--rate", "1000000", "--duration", "500ms", "--connections", "4")
    assert summary["requests"] == 500_000 and summary["unsent"] > 0


def test_refusals_are_counted_and_are_no_failure(weir):
    server = weir(table("pools.default", max_pool_size=1, queue_size=1, overload="reject"))
    summary = load(server, "--handler", "sleep", "--payload", '{"ms":60000}', "--duration", "200ms")
    assert summary["refused"] == server.metrics().value("weir_pool_rejected_total") > 0
    assert summary["accepted"] + summary["refused"] == 20 and "saturated" in summary["first_refusal"]


def test_with_wait_a_job_that_fails_fails_the_load(weir):
    server = weir(table("handlers.broken", command=["false"]))
    summary = load(server, "--handler", "broken", "--wait", "--duration", "50ms", status=1)
    assert (summary["failed"], summary["accepted"]) == (5, 0) and '"failed"' in summary["first_failure"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_load_with_its_summary(server, start_load, number):
    process = start_load(server, "--duration", "1h")
    process.send_signal(number)
    assert summary_of(process)["accepted"] == len(server.client.jobs())


def test_a_server_that_dies_midway_is_counted_as_failures(server, start_load):
    process = start_load(server, "--duration", "1h", "--connections", "1")
    wait_until(lambda: len(server.admin.jobs()) > 1, "a reply to have come")
    server.kill()
    next(row for row in map(str.split, process.stderr) if row[4].isdigit() and int(row[4]) > 0)
    process.terminate()
    summary = summary_of(process, status=1)
    assert summary["accepted"] > 0 and summary["failed"] > 0


def test_load_gives_up_at_once_on_a_submission_that_cannot_work(server):
    result = run_weir("load", "--url", server.url, "--handler", "ecko", "--duration", "1h")
    assert (result.returncode, result.stdout) == (1, "") and 'the nearest is "echo"' in result.stderr


@pytest.mark.parametrize("flag, value", [
    ("--rate", "0"), ("--rate", "nan"), ("--rate", "5x"), ("--rate", ""), ("--duration", "10"),
    ("--duration", "0s"), ("--timeout", "0s"), ("--connections", "0"), ("--pattern", "wild"),
    ("--period", "5s"), ("--payload", "{a}"), ("--url", "ftp://127.0.0.1"),
])
def test_a_bad_flag_is_named(closed_port, flag, value):
    result = run_weir("load", flag, value, env={"WEIR_URL": closed_port})
    assert result.returncode == 2 and result.stderr.startswith(f"weir: {flag}: ")


def test_a_missing_or_wrong_token_says_what_to_try(weir):
    server = weir(env={"WEIR_TOKEN": "right"})
    for token in ("", "mistaken"):
        result = run_weir("load", env={"WEIR_URL": server.url, "WEIR_TOKEN": token})
        assert result.returncode == 1 and "WEIR_TOKEN" in result.stderr and "mistaken" not in result.stderr
    assert load(server, "--duration", "10ms", WEIR_TOKEN="right\r\n")["accepted"] == 1


@pytest.mark.parametrize("command", ["health", "load"])
def test_a_refused_connection_says_what_to_try(closed_port, command):
    result = run_weir(command, env={"WEIR_URL": closed_port})
    assert result.returncode == 1
    for text in (closed_port, "Connection refused", "weir serve", "WEIR_URL"):
        assert text in result.stderr


def test_health_needs_no_token_and_no_proxy_on_either_listener(weir, closed_port):
    server = weir(env={"WEIR_TOKEN": "secret"})
    variables = {"WEIR_URL": closed_port, "http_proxy": closed_port, "no_proxy": "", "NO_PROXY": ""}
    result = run_weir("health", "--url", server.url + "/", env=variables)
    assert (result.returncode, result.stdout) == (0, f"{server.url} is ready.\n")
    result = run_weir("health", "--json", "--url", server.admin_url.removeprefix("http://"), env=variables)
    assert (result.returncode, json.loads(result.stdout)) == (0, {"status": "ok"})


def test_health_fails_with_the_reason_while_jobs_are_refused(weir, gate):
    server = weir(gate.handler())
    server.client.accept("gate", "a")
    gate.wait_started("a")
    server.signal(signal.SIGTERM)
    detail = wait_until(lambda: server.admin.get("/readyz").json.get("detail"))
    result = run_weir("health", "--url", server.admin_url)
    assert result.returncode == 1 and detail in result.stderr
    result = run_weir("health", "--url", server.admin_url, "--json")
    assert (result.returncode, json.loads(result.stdout)["detail"]) == (1, detail)
    gate.release("a")
    assert server.wait() == 0


def test_https_is_verified(weir, tmp_path):
    certificate, key = tmp_path / "own.crt", tmp_path / "own.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=weir", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server = weir(table("server", tls_cert=certificate, tls_key=key),
                  tls=ssl.create_default_context(cafile=certificate))
    assert load(server, "--duration", "50ms", WEIR_CA_FILE=certificate)["accepted"] == 5
    for flags, advice in [
        (["--url", server.url], "--ca-file"),
        (["--url", server.url.replace("127.0.0.1", "localhost"), "--ca-file", certificate], "a name"),
        (["--url", server.url.replace("https", "http")], "https://"),
    ]:
        result = run_weir("health", *flags)
        assert result.returncode == 1 and advice in result.stderr
