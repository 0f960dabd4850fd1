"""concurrency, concurrency_per_key and rate hold over all nodes, and hold up nothing else (B7)."""

import itertools
import signal

import pytest
from faults.jobs import ending, one_thread
from flows import counts, microseconds, most_at_once, start_nodes, states
from harness import run_weir, table, wait_until

ROOMY = table("pools.default", core_pool_size=8, max_pool_size=8)
LIMITS = [{"concurrency": 1}, {"concurrency_per_key": 1}, {"rate": "1/h"}]


def gated(*names):
    """A job's key is the first letter of its name."""
    return [{"handler": "gate", "payload": name, "key": name[0]} for name in names]


def let_through_what_can(client):
    """A job that could start has done so by the time that a later one has finished."""
    for _ in range(2):
        client.run("echo", priority="low")


def reload(server, config):
    server.config_file.write_text(config)
    server.signal(signal.SIGHUP)
    server.log.wait_for("reloaded")


def gaps(jobs):
    starts = sorted(microseconds(attempt["started_at"]) for job in jobs for attempt in job["attempts"])
    return [later - earlier for earlier, later in itertools.pairwise(starts)]


def test_concurrency_is_reached_and_never_passed(weir, store, gate):
    nodes = start_nodes(weir, store, ROOMY + gate.handler(concurrency=4))
    client = nodes[0].client
    jobs = [nodes[number % len(nodes)].client.accept("gate", str(number)) for number in range(24)]
    gate.wait_started(times=4)
    for node in nodes:
        let_through_what_can(node.client)
    assert sorted(gate.started()) == list("0123")
    gate.release("2")
    assert gate.wait_started(times=5).name == "4"
    gate.release()
    assert most_at_once([client.finished(job) for job in jobs]) == 4


@pytest.mark.parametrize("limit", [1, 3])
def test_jobs_with_one_key_keep_to_its_limit_and_start_in_order(weir, store, limit):
    nodes = start_nodes(weir, store, ROOMY + table("handlers.sleep", concurrency_per_key=limit))
    jobs = []
    for number, node in zip(range(120), itertools.cycle(nodes)):
        fields = {"key": "ab"[number % 2], "priority": ("low", "normal", "high")[number % 3]}
        jobs.append(node.client.accept("sleep", {"ms": 5}, **fields))
    jobs = [nodes[0].client.finished(job) for job in jobs]
    for of_key in (jobs[::2], jobs[1::2]):
        assert most_at_once(of_key) <= limit
        assert of_key == sorted(of_key, key=lambda job: job["started_at"])


def test_jobs_with_one_key_that_fall_due_together_start_in_order(weir):
    client = weir(table("handlers.echo", concurrency_per_key=1)).connect(validate=False)
    batch = client.accept_batch(
        [{"handler": "echo", "key": str(n % 100), "delay": "1s"} for n in range(2100)])
    client.finished_batch(batch)
    jobs = sorted(client.jobs()[::-1], key=lambda job: job["key"])
    assert jobs == sorted(jobs, key=lambda job: (job["key"], job["started_at"]))


def test_a_key_belongs_to_one_handler_and_a_job_without_one_is_free(weir, gate):
    client = weir(ROOMY + gate.handler(concurrency_per_key=2)
                  + gate.handler("other", concurrency_per_key=1)).client
    client.accept_batch([*gated("a1", "a2", "a3", "A1"), {"handler": "other", "payload": "other", "key": "a"},
                         *({"handler": "gate", "payload": "free"} for _ in range(3))])
    gate.wait_started(times=7)
    let_through_what_can(client)
    assert sorted(gate.started()) == ["A1", "a1", "a2", "free", "free", "free", "other"]
    assert len(client.jobs(key="a")) == 4
    assert client.post("/v1/jobs/cancel", key="a", state="queued").expect(200) == {"count": 1}


def test_a_key_passes_on_however_its_job_ends(weir, gate):
    server = weir(gate.handler(concurrency=1, concurrency_per_key=1, max_attempts=2, backoff="1d"))
    jobs = server.client.accept_batch(gated("a1", "a2", "a3", "a4", "a5"))["job_ids"]
    gate.fail("a1")
    gate.wait_started("a2")
    server.client.cancel(jobs[2]).expect(200)
    server.client.cancel(jobs[1]).expect(200)
    gate.wait_started("a4")
    server.kill()
    server.start()
    gate.release()
    assert ending(server.client.finished(jobs[4])) == ("succeeded", 1, None)
    assert gate.started() == ["a1", "a2", "a4", "a4", "a5"]


def test_j5_a_job_that_is_being_stopped_keeps_its_permit_until_its_process_has_gone(weir):
    stubborn = ["sh", "-c", "trap '' TERM; while :; do sleep 0.01; done"]
    client = weir(table("handlers.stubborn", command=stubborn, concurrency=1, kill_grace="200ms",
                        timeout="200ms")).client
    jobs = [client.accept("stubborn") for _ in range(3)]
    assert most_at_once(map(client.finished, jobs)) == 1


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: next(iter(limit)))
def test_b7_jobs_that_wait_on_a_limit_hold_no_thread_slot_or_reply(weir, gate, limit):
    pool = table("pools.default", max_pool_size=2, queue_size=1, max_hold="1h")
    client = weir(pool + gate.handler(**limit)).client
    batch = client.accept_batch(gated(*(f"a{number}" for number in range(2500))))
    gate.wait_started()
    assert client.accept("gate", "last", key="a")["state"] == "queued"
    assert client.run("echo")["ran_by"] == "worker"
    client.wait_for_pool(active_threads=1, backlog=0, saturated=False, caller_runs=0)
    assert counts(client.batch(batch)) == {"running": 1, "queued": 2499}
    if "concurrency_per_key" in limit:
        client.accept("gate", "b", key="b")
        gate.wait_started("b")


def test_b7_the_caller_thread_obeys_a_limit(weir, gate):
    client = weir(one_thread(queue_size=1, overload="caller_runs", max_hold="1h")
                  + gate.handler(concurrency=1) + gate.handler("plain")).client
    client.accept("gate", "a")
    gate.wait_started("a")
    client.accept("plain", "filler")
    waiting = client.accept("gate", "b")
    assert client.run("echo")["ran_by"] == "caller"
    assert states(client, [waiting]) == ["queued"]


def test_a_rate_spaces_starts_over_all_nodes_and_attempts(weir, store):
    failing = table("handlers.no", command=["false"], rate="50/s", max_attempts=2, backoff="1ms")
    nodes = start_nodes(weir, store, ROOMY + failing)
    jobs = [node.client.accept("no") for node, _ in zip(itertools.cycle(nodes), range(20))]
    between = gaps([nodes[0].client.finished(job) for job in jobs])
    assert len(between) == 39 and min(between) >= 20_000


def test_a_high_rate_keeps_its_gap_with_many_starts_in_a_commit(weir, store):
    nodes = start_nodes(weir, store, ROOMY + table("handlers.echo", rate="1000/s"))
    client = nodes[0].connect(validate=False)
    batch = client.accept_batch([{"handler": "echo"}] * 1000)
    client.accept_batch([{"handler": "spin", "payload": {"us": 0}}] * 20_000)  # Keeps the engine busy.
    client.finished_batch(batch)
    assert min(gaps(client.jobs(batch=batch["id"], full="true"))) >= 1000


def test_jobs_with_a_rate_do_not_bunch_up_after_waiting_for_a_thread(weir, gate):
    client = weir(one_thread() + gate.handler() + table("handlers.echo", rate="100/s")).client
    client.accept_batch([*gated("a"), {"handler": "sleep", "payload": {"ms": 100}}])
    gate.wait_started()
    batch = client.accept_batch([{"handler": "echo"}] * 10)
    gate.release()
    client.finished_batch(batch)
    assert min(gaps(client.jobs(batch=batch["id"], full="true"))) >= 10_000


def test_a_restart_does_not_reset_a_rate(weir):
    server = weir(table("handlers.spin", rate="1/h"))
    server.client.run("spin", {"us": 1})
    job = server.client.accept("spin", {"us": 1})
    server.kill()
    let_through_what_can(server.start().client)
    assert states(server.client, [job]) == ["queued"]


@pytest.mark.parametrize("before, after", [
    ({"concurrency": 1}, {"concurrency": 3}),
    ({"concurrency_per_key": 1}, {"concurrency_per_key": 3}),
    ({"concurrency_per_key": 1}, {}),
    ({"rate": "1/h"}, {"rate": "100/s"}),
], ids=str)
def test_a_limit_that_a_reload_raises_lets_waiting_jobs_start(weir, gate, before, after):
    server = weir(ROOMY + gate.handler(**before))
    server.client.accept_batch(gated("a1", "a2", "a3"))
    gate.wait_started()
    let_through_what_can(server.client)
    reload(server, ROOMY + gate.handler(**after))
    gate.wait_started("a3")


@pytest.mark.parametrize("limit", LIMITS[:2], ids=lambda limit: next(iter(limit)))
def test_a_new_limit_applies_to_the_jobs_that_are_already_waiting(weir, gate, limit):
    server = weir(one_thread() + gate.handler())
    names = [f"a{number}" for number in range(12)]
    batch = server.client.accept_batch(gated(*names))
    gate.wait_started()
    reload(server, ROOMY + gate.handler(**limit))
    let_through_what_can(server.client)
    gate.release()
    server.client.finished_batch(batch)
    assert gate.started() == names
    assert most_at_once(server.client.jobs(handler="gate")) == 1


@pytest.mark.parametrize("key, value", [("concurrency", 0), ("concurrency_per_key", -1), ("rate", "0/s"),
                                        ("rate", "10"), ("rate", "1/0s"), ("rate", 10)])
def test_a_limit_that_makes_no_sense_is_a_config_error(tmp_path, key, value):
    (tmp_path / "weir.toml").write_text(table("handlers.echo", **{key: value}))
    result = run_weir("check", "--config", tmp_path / "weir.toml")
    assert result.returncode == 2 and f"weir.toml:3: handlers.echo.{key}: " in result.stderr


def crowd_the_memory(weir, gate):
    """The one thread is busy, and a backlog and many handlers with limits have all that they may claim."""
    names = [f"keyed{number}" for number in range(24)]
    server = weir(one_thread() + gate.handler() + table("handlers.late", command=["true"], concurrency=9)
                  + "".join(table(f"handlers.{name}", command=["true"], concurrency_per_key=1)
                            for name in names))
    client = server.connect(validate=False)
    client.accept("gate", "a")
    gate.wait_started("a")
    client.accept_batch([{"handler": "echo"}] * 1000)
    client.accept_batch([{"handler": name, "key": str(key)} for name in names for key in range(256)])
    return server


@pytest.mark.store("sqlite")
def test_a_cancel_makes_room_in_memory_for_the_handler_s_next_job(weir, gate):
    client = crowd_the_memory(weir, gate).client
    first, second = [client.accept("late", priority="high") for _ in range(2)]
    client.cancel(first).expect(200)
    gate.release("a")
    assert client.finished(second)["state"] == "succeeded"


@pytest.mark.store("sqlite")
def test_a_backlog_beside_many_handlers_with_limits_leaves_a_busy_pool_s_store_at_rest(weir, gate):
    server = crowd_the_memory(weir, gate)

    def is_at_rest():
        """Each of these waits for the writer, and writes nothing."""
        before = server.metrics().value("weir_store_commit_seconds_count")
        for _ in range(10):
            server.client.get("/v1/jobs", limit=1).expect(200)
        return server.metrics().value("weir_store_commit_seconds_count") == before

    wait_until(is_at_rest, "the store to come to rest")
    gate.release("a")
