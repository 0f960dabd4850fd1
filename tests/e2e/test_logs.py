"""What the log says, in both formats, and what it never says."""

import pytest
from harness import Raw, table, wait_until


@pytest.fixture(params=["text", "json"])
def logging(weir, request):
    """Starts a server in each format. Afterwards, every line must be a whole log line."""
    servers = []

    def start(config="", level="info", **variables):
        servers.append(weir(config, env={"WEIR_LOG_FORMAT": request.param, "WEIR_LOG_LEVEL": level,
                                         **variables}))
        return servers[-1]

    yield start
    for server in servers:
        if server.process:
            server.kill()
        assert len(server.log.entries) == len(server.log.lines)
        assert {line.startswith("{") for line in server.log.lines} == {request.param == "json"}


def test_start_up_logs_the_effective_settings(logging, gate, store):
    server = logging(table("server", retention="3d") + table("pools.a", max_pool_size=1, keep_alive="5s") +
                     gate.handler(pool="a", max_attempts=4))
    assert server.stop() == 0
    (starting,) = server.log.find("starting", level="info", retention="3d")
    assert starting["store"].endswith(store.rpartition("@")[2])
    assert server.log.find("pool", pool="a", core_pool_size=1, max_pool_size=1, keep_alive="5s")
    assert server.log.find("handler", handler="gate", pool="a", max_attempts=4)
    assert server.log.wait_for("pool", pool="a")["work_stealing"] is True
    assert server.log.wait_for("handler", handler="gate")["idempotent"] is False
    assert server.log.find("draining") and server.log.entries[-1]["message"] == "stopped"


def test_a_worker_s_start_and_retirement_are_logged_with_the_reason(logging, gate):
    server = logging(
        table("pools.default", core_pool_size=1, max_pool_size=2, queue_size=1, min_spare_threads=0,
              keep_alive="50ms") +
        table("pools.spare", core_pool_size=1, max_pool_size=2) + gate.handler() +
        gate.handler("spare", pool="spare"))
    server.log.wait_for("worker started", pool="default", worker=0, reason="core")
    server.client.accept("gate", "a")
    gate.wait_started("a")
    server.client.accept("gate", "b")
    server.client.accept("gate", "c")
    server.log.wait_for("worker started", pool="default", worker=1, reason="queues full")
    server.client.accept("spare", "d")
    server.log.wait_for("worker started", pool="spare", reason="spare")
    gate.release()
    assert server.log.wait_for("worker retired", pool="default")["reason"] == "idle"
    assert server.metrics().value("weir_pool_threads_retired_total", pool="default") == 1


def test_an_overload_is_logged_once_at_its_start_and_once_at_its_end(logging, gate):
    server = logging(table("pools.default", max_pool_size=1, queue_size=1, max_hold="1ms") + gate.handler())
    for name in "abcde":
        server.client.accept("gate", name)
    server.log.wait_for("overload started", level="warn", pool="default", overload="caller_runs")
    assert not server.log.find("overload ended")
    gate.release()
    server.log.wait_for("overload ended", pool="default", submissions=3)
    assert len(server.log.find("overload")) == 2


def test_a_failed_job_is_logged_and_one_that_succeeds_is_not(logging, gate):
    server = logging(gate.handler())
    gate.fail()
    succeeded, failed = server.client.run("echo"), server.client.run("gate", "a")
    server.log.wait_for("job failed", level="warn", job=failed["id"], handler="gate", kind="exit")
    assert succeeded["id"] not in server.log.text


def test_the_debug_level_logs_every_job(logging):
    server = logging(level="debug")
    for job in [server.client.run("echo") for _ in range(3)]:
        server.log.wait_for("job started", level="debug", job=job["id"], ran_by="worker")
        server.log.wait_for("job ended", level="debug", job=job["id"], state="succeeded")


def test_tokens_secrets_and_payloads_stay_out_of_the_log(logging):
    leak = ["sh", "-c", 'cat; echo "$KEY $*" >&2; exit 1', "sh", "hush-argument", "{{text}}"]
    server = logging(table("handlers.leak", command=leak, env={"KEY": "hush-env"}, params={"text": {}},
                           max_attempts=2, backoff="1ms"),
                     "debug", WEIR_TOKEN="hush-token", WEIR_SUBMIT_TOKEN="hush-submit")
    job = server.client.run("leak", {"text": "hush-payload"}, headers={"Idempotency-Key": "hush-key"})
    assert "hush-env hush-argument hush-payload" in job["error"]["message"]
    server.connect(token="hush-submit").run("echo", "hush-payload")
    server.connect(token="hush-wrong").get("/v1/jobs?token=hush-query").problem(401)
    server.client.post("/v1/jobs", '{"hush-broken').problem(400)
    assert server.stop() == 0
    assert server.log.find("job failed") and "hush" not in server.log.text


def test_a_client_s_text_cannot_forge_a_log_line(logging):
    fail = ["sh", "-c", 'printf %s "$1" >&2; exit 1', "sh", "{{text}}"]
    server = logging(table("handlers.fail", command=fail, params={"text": {}}), "debug")
    for forgery in ("\n2030-01-01T00:00:00.000000Z error forged\n",
                    '"}\r\n{"time":"2030-01-01T00:00:00.000000Z","level":"error","message":"forged"}\n'):
        server.client.run("fail", {"text": forgery})
        server.client.submit(forgery).problem(422)
        server.client.get("/v1/jobs", state=forgery).problem(400)
        server.raw().send(Raw.request("GET /" + forgery)).reply().problem(400)
    assert server.stop() == 0
    assert len(server.log.find("job failed")) == 2 and not server.log.find("forged")


def test_a_value_with_a_line_break_stays_in_its_field(logging, tmp_path):
    store = str(tmp_path / 'a "b"\nc=d')
    assert logging(WEIR_STORE=store).log.find("starting", store=store)


def test_a_stalled_log_reader_never_stalls_a_job_or_the_exit(weir):
    server = weir(env={"WEIR_LOG_LEVEL": "debug"})
    server.log.stall()
    submission = Raw.request("POST /v1/jobs?wait=30s", body='{"handler":"echo"}')
    sockets = [server.raw() for _ in range(50)]

    def drops_lines():
        for each in sockets:
            each.send(submission)
        assert [each.reply().status for each in sockets] == [200] * len(sockets)
        return server.metrics().value("weir_log_dropped_lines_total")

    wait_until(drops_lines, "the log's queue to overflow")
    assert drops_lines()
    assert server.stop() == 0
