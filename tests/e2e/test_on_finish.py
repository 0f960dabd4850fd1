"""on_finish: a job that reaches a final state is handed to another handler."""

import json

import pytest
from flows import peak_memory
from harness import run_weir, table, wait_until

# Its pool is apart, so that callbacks run while a test keeps the default pool busy.
CALLBACK = (table("pools.callbacks")
            + table("handlers.callback", command=["cat"], result="json", pool="callbacks"))


def callbacks(client, handler="callback"):
    """Oldest first. They are stored with the job's end, so there is nothing to wait for."""
    return client.jobs(handler=handler, full="true")[::-1]


def assert_one_callback_for(client, job):
    job = client.finished(job)
    [callback] = [each for each in callbacks(client) if each["payload"]["id"] == job["id"]]
    assert client.finished(callback)["result"] == job
    return job


def test_the_callback_gets_the_job_as_a_client_reads_it(weir):
    client = weir(CALLBACK + table("handlers.echo", on_finish="callback")).client
    for payload in ('{"b":1.10,"a":123456789012345678901234567890}', json.dumps("é" * 50_000)):
        reply = client.post("/v1/jobs", '{"handler":"echo","payload":%s}' % payload)
        job = assert_one_callback_for(client, reply.json)
        stored = client.get(f"/v1/jobs/{job['id']}").body
        assert client.output(callbacks(client)[-1]) == stored and stored.count(payload.encode()) == 2


def test_every_way_to_a_final_state_gives_one_callback(weir, gate):
    pool = table("pools.default", max_pool_size=1, overload="backlog")
    server = weir(CALLBACK + pool + gate.handler(on_finish="callback", max_attempts=2, backoff="1ms"))
    client = server.client

    def check(job, state, kind=None):
        job = assert_one_callback_for(client, job)
        assert (job["state"], job["error"] and job["error"]["kind"]) == (state, kind)

    gate.fail("failing")
    failing = client.accept("gate", "failing")
    child = client.accept("gate", "child", depends_on=[failing["id"]])
    check(failing, "failed", "exit")
    check(child, "failed", "dependency")
    check(client.accept("gate", "slow", timeout="1ms"), "failed", "timeout")

    running = client.accept("gate", "running")
    gate.wait_started("running")
    for job in (client.accept("gate", "queued"), client.accept("gate", "delayed", delay="1h"), running):
        client.cancel(job).expect(200)
        check(job, "cancelled")
    swept = client.accept("gate", "swept", delay="1h")
    assert client.post("/v1/jobs/cancel", handler="gate").expect(200) == {"count": 1}
    check(swept, "cancelled")

    crashed = client.accept("gate", "crashed", max_attempts=1)
    gate.wait_started("crashed")
    server.kill()
    client = server.start().client
    check(crashed, "failed", "interrupted")
    assert len(callbacks(client)) == 8


def test_a_job_that_is_retried_by_hand_finishes_twice(weir, gate):
    client = weir(CALLBACK + gate.handler(on_finish="callback")).client
    gate.fail("a", attempt=1)
    gate.release("a", attempt=2)
    job = client.run("gate", "a")
    client.retry(job).expect(200)
    client.finished(job)
    assert [each["payload"]["state"] for each in callbacks(client)] == ["failed", "succeeded"]


def test_a_submission_can_add_a_callback_to_the_handlers_own(weir):
    client = weir(CALLBACK + table("handlers.spin", on_finish="echo")).client
    counts = []
    for handler, on_finish in [("echo", "callback"), ("spin", "callback"), ("spin", "echo")]:
        assert client.run(handler, {"us": 0}, on_finish=on_finish)["on_finish"] == on_finish
        counts.append((len(callbacks(client)), len(callbacks(client, "echo"))))
    assert counts == [(1, 1), (2, 2), (2, 3)]


def test_each_job_of_a_batch_gets_its_callback(weir):
    client = weir().connect(validate=False)
    entries = [{"handler": "spin", "payload": {"us": 0, "n": n}, "on_finish": "echo"} for n in range(2000)]
    batch = client.accept_batch(entries)
    assert client.finished_batch(batch)["counts"]["succeeded"] == 2000
    payloads = [each["payload"] for each in callbacks(client, "echo")]
    assert {job["id"]: job["payload"]["n"] for job in payloads} == dict(zip(batch["job_ids"], range(2000)))
    assert len(payloads) == 2000


def test_a_callback_outlives_a_crash_and_its_job_and_is_never_refused(weir):
    limited = table("handlers.callback", command=["cat"], result="json", pool="callbacks", max_backlog=1)
    server = weir(table("pools.callbacks", max_pool_size=1, queue_size=1, overload="reject") + limited)
    server.client.post("/v1/pools/callbacks/pause").expect(200)
    jobs = [server.client.run("echo", number, on_finish="callback") for number in range(4)]
    server.client.remove(jobs[0]).expect(204)
    server.kill()
    client = server.start().client
    client.post("/v1/pools/callbacks/resume").expect(200)
    assert [client.finished(each)["result"] for each in callbacks(client)] == jobs


def test_a_callback_is_retried_without_a_thread_and_leaves_its_job_alone(weir):
    server = weir(table("handlers.callback", command=["false"], max_attempts=2, backoff="1h"))
    client = server.client
    job = client.run("echo", on_finish="callback")
    client.wait_for_state(callbacks(client)[0], "scheduled")
    client.wait_for_pool(active_threads=0)
    assert client.job(job) == job
    assert server.metrics().value("weir_jobs_submitted_total", handler="callback") == 1


def test_a_chain_ends_even_if_a_submission_points_back_into_it(weir):
    client = weir(CALLBACK + table("handlers.echo", on_finish="callback")).client
    first = client.run("callback", 1, on_finish="echo")
    last = wait_until(lambda: callbacks(client)[1:], "the end of the chain")[0]
    assert client.finished(last)["result"]["payload"] == first
    assert len(client.jobs()) == 3


def test_a_callback_takes_a_job_whose_payload_is_as_deep_as_allowed(weir):
    client = weir(table("server", max_json_depth=4) + table("handlers.callback", command=["cat"])).client
    job = client.run("echo", [[[1]]], on_finish="callback")
    assert json.loads(client.finished(callbacks(client)[0])["result"]) == job


def test_a_submission_is_refused_if_its_callback_could_not_run(weir):
    client = weir(table("handlers.typed", command=["true"], params={"a": {}})).client
    assert 'on_finish: unknown handler "ecko"' in client.submit("echo", on_finish="ecko").problem(422)
    assert "declares parameters" in client.submit("echo", on_finish="typed").problem(422)
    assert client.jobs() == []


@pytest.mark.parametrize("links, shown", [
    ({"a": "a"}, "cycle: a -> a"),
    ({"a": "b", "b": "c", "c": "b"}, "cycle: b -> c -> b"),
    ({"a": "ecko"}, 'the nearest is "echo"'),
])
def test_a_cycle_or_an_unknown_handler_is_refused(tmp_path, links, shown):
    config = tmp_path / "weir.toml"
    config.write_text("".join(table(f"handlers.{name}", command=["true"], on_finish=to)
                              for name, to in links.items()))
    check = run_weir("check", "--config", config)
    assert check.returncode == 2 and "on_finish" in check.stderr and shown in check.stderr


def test_j7_the_callbacks_of_many_large_jobs_are_not_all_in_memory_at_once(weir):
    server = weir(CALLBACK + table("handlers.echo", on_finish="callback"))
    client = server.connect(validate=False)
    client.post("/v1/pools/callbacks/pause").expect(200)
    parent = client.accept("sleep", {"ms": 0}, delay="1h")
    for _ in range(100):
        client.accept("echo", "x" * 1_000_000, depends_on=[parent["id"]])
    before = peak_memory(server)
    client.cancel(parent).expect(200)
    assert len(client.jobs(handler="callback")) == 100
    assert peak_memory(server) - before < 50e6
