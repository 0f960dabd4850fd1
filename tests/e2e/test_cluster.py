"""Several nodes on one database, while all is well."""

import itertools
from collections import Counter

import pytest

from faults.jobs import ending, ids, one_thread, wait_until_all_finished
from faults.nodes import TAKEOVER, nodes_of
from harness import PATIENCE, psql, run_weir, table, wait_until

pytest_plugins = ["faults.nodes"]
pytestmark = pytest.mark.store("postgres")


def test_nodes_that_start_together_make_one_store_and_one_token(node, store):
    nodes = [node(f"n{i}", start=False, env={"WEIR_ADMIN_LISTEN": "0.0.0.0:0"}).launch() for i in range(5)]
    for each in nodes:
        each.url = each.log.wait_for("listening$")["url"]
    token = run_weir("token", "--store", store).stdout.strip()
    jobs = [each.connect(token=token).run("echo") for each in nodes]
    for each in nodes:
        each.connect().get("/v1/jobs").problem(401)
        assert ids(each.connect(token=token).jobs()) == ids(jobs)
        assert [entry for entry in each.log.entries if entry["level"] == "error"] == []


def test_a_database_from_a_newer_weir_is_refused(node, store):
    assert node("a").stop() == 0
    psql(store, "UPDATE weir.settings SET value = '999' WHERE name = 'format'")
    status, message = node("b", start=False).fail_to_start()
    assert status == 1 and "format version 999, from a newer Weir" in message


def test_any_node_reads_and_waits_for_a_job_and_names_the_node_that_ran_it(node, gate):
    runner, other = node("runner", gate.handler()), node("other")
    job = runner.client.accept("gate", "a")
    gate.wait_started("a")
    assert other.client.job(job, wait="50ms") == runner.client.job(job)
    waiting = other.in_background(lambda client: client.job(job, wait="5m"))
    wait_until(lambda: other.metrics().value("weir_http_connections") >= 2)
    gate.release("a")
    finished = waiting.result(PATIENCE)
    assert (finished["result"], finished["node"], nodes_of(finished)) == ("a", "runner", ["runner"])
    assert finished == runner.client.job(job)


def test_any_node_follows_a_jobs_output(node, tmp_path):
    script = "echo first; until [ -e go ]; do sleep 0.01; done; echo second"
    runner, other = node("runner", table("handlers.talk", command=["sh", "-c", script])), node("other")
    job = runner.client.accept("talk")
    follower = other.raw().send(f"GET /v1/jobs/{job['id']}/stdout?follow=true HTTP/1.0\r\n\r\n")
    seen = b""
    while not seen.endswith(b"first\n"):
        seen += follower.read(1)
    (tmp_path / "go").touch()
    assert b"second\n" in follower.rest()


def test_any_node_cancels_retries_and_deletes_a_job(node, gate):
    runner, other = node("runner", one_thread() + gate.handler()), node("other")
    running, waiting = (runner.client.accept("gate", name) for name in "ab")
    gate.wait_started("a")
    assert ending(other.client.cancel(waiting).expect(200)) == ("cancelled", 0, None)
    assert other.client.cancel(running).expect(200)["cancel_requested"]
    assert ending(other.client.finished(running)) == ("cancelled", 1, None)

    gate.release()
    other.client.retry(running).expect(200)
    assert ending(other.client.finished(running)) == ("succeeded", 2, None)
    other.client.remove(running).expect(204)
    runner.client.get(f"/v1/jobs/{running['id']}").problem(404)
    assert gate.started() == ["a", "a"]


def test_one_request_cancels_the_jobs_of_every_node(node, gate):
    nodes = [node(name, table("pools.default", max_pool_size=2, overload="backlog") + gate.handler())
             for name in "abc"]
    for number in range(20):
        nodes[0].client.accept("gate", str(number))
    gate.wait_started(times=6)
    assert nodes[1].client.post("/v1/jobs/cancel", handler="gate").expect(200) == {"count": 20}
    wait_until_all_finished(nodes[2])
    assert [job["state"] for job in nodes[2].client.jobs()] == 20 * ["cancelled"]


def test_an_idempotency_key_makes_one_job_when_it_reaches_all_nodes_at_once(node):
    nodes = [node(name) for name in "abc"]

    def submit(numbers):
        return lambda client: {n: client.accept("echo", n, headers={"Idempotency-Key": str(n)})["id"]
                               for n in numbers}

    lanes = [range(lane, 200, 4) for lane in range(4)]
    senders = [[each.in_background(submit(lane), validate=False) for each in nodes] for lane in lanes]
    for first, *others in senders:
        assert all(other.result(PATIENCE) == first.result(PATIENCE) for other in others)
    assert len(nodes[0].connect(validate=False).jobs()) == 200
    nodes[1].client.submit("echo", "other", headers={"Idempotency-Key": "7"}).problem(422)


def test_a_pause_holds_on_all_nodes_and_pool_sizes_on_one(node):
    a, b = (node(name, table("pools.default", max_pool_size=3)) for name in "ab")
    a.client.request("PATCH", "/v1/pools/default", {"max_pool_size": 5}).expect(200)
    a.client.post("/v1/pools/default/pause").expect(200)
    assert b.client.wait_for_pool(paused=True)["max_pool_size"] == 3
    late = node("late")
    assert late.client.pool()["paused"]
    jobs = [each.client.accept("echo", wait="100ms") for each in (a, b, late)]
    assert [a.client.job(job)["state"] for job in jobs] == 3 * ["queued"]
    late.client.post("/v1/pools/default/resume").expect(200)
    assert [b.client.finished(job)["state"] for job in jobs] == 3 * ["succeeded"]


def test_a_node_takes_only_jobs_whose_handlers_it_has(node, gate):
    able, unable = node("able", one_thread() + gate.handler()), node("unable")
    jobs = [able.client.accept("gate", name) for name in "abc"]
    wait_until(lambda: unable.metrics().series("weir_jobs", handler="gate", state="queued"))
    assert unable.client.run("echo")["node"] == "unable"
    unable.client.submit("gate", "d").problem(422)
    gate.release()
    assert [nodes_of(unable.client.finished(job)) for job in jobs] == 3 * [["able"]]


@pytest.mark.parametrize("others_start", ["before", "after"])
def test_work_spreads_until_every_thread_of_every_node_is_busy(node, gate, others_start):
    config = table("pools.default", core_pool_size=1, max_pool_size=3) + gate.handler()
    first = node("a", config)
    if others_start == "before":
        node("b", config), node("c", config)
    jobs = [first.client.accept("gate", str(number)) for number in range(9)]
    if others_start == "after":
        node("b", config), node("c", config)
    gate.wait_started(times=9)
    gate.release()
    assert Counter(first.client.finished(job)["node"] for job in jobs) == {"a": 3, "b": 3, "c": 3}


def test_b3_b5_caller_runs_and_the_acceptors_pause_stay_on_their_node(node, gate):
    pool = table("pools.default", max_pool_size=1, queue_size=1, max_hold="10ms")
    full, other = node("full", pool + gate.handler()), node("other", pool)
    jobs = [full.client.accept("gate", "0")]
    gate.wait_started("0")
    numbers = itertools.count(1)
    while not full.client.pool()["caller_runs"]:
        jobs.append(full.client.accept("gate", str(next(numbers))))
        assert len(jobs) < 20
    jobs.append(full.client.accept("gate", "more"))
    wait_until(lambda: full.metrics().value("weir_acceptor_throttled") == 1)
    assert other.client.run("echo")["ran_by"] == "worker"
    assert other.metrics().value("weir_acceptor_throttled") == other.client.pool()["caller_runs"] == 0
    gate.release()
    assert ("full", "caller") in [(job["node"], job["ran_by"]) for job in map(other.client.finished, jobs)]


def test_b7_a_concurrency_limit_holds_across_nodes(node, gate):
    nodes = [node(name, one_thread() + gate.handler(concurrency=2)) for name in "abc"]
    jobs = [nodes[number % 3].client.accept("gate", str(number)) for number in range(9)]
    for ended in range(9):
        allowed = min(ended + 2, 9)
        gate.wait_started(times=allowed)
        nodes[0].client.job(jobs[-1], wait="100ms")  # Time for the node that has a free thread to use it.
        assert len(gate.starts()) == allowed
        gate.release(gate.started()[ended])
    assert len({nodes[0].client.finished(job)["node"] for job in jobs}) > 1


def test_a_node_that_shuts_down_hands_over_at_once(node, gate):
    config = one_thread() + gate.handler(idempotent=True)
    leaving = node("leaving", table("server", lease="1h", shutdown_grace="0s") + config)
    jobs = [leaving.client.accept("gate", name) for name in "abc"]
    gate.wait_started("a")
    assert leaving.stop() == 0
    gate.release()
    staying = node("staying", config)
    assert [nodes_of(staying.client.finished(job))[-1] for job in jobs] == 3 * ["staying"]
    wait_until(lambda: psql(staying.store, "SELECT name FROM weir.nodes") == "staying")
    assert not staying.log.find(TAKEOVER)


def test_every_node_reports_the_shared_totals_and_only_its_own_counters(node, gate):
    a, b = node("a", one_thread() + gate.handler()), node("b", one_thread() + gate.handler())
    for number in range(7):
        a.client.accept("gate", str(number))
    for each in (a, b):
        wait_until(lambda: [each.metrics().value("weir_jobs", state=state) for state in ("queued", "running")]
                   == [5, 2], "the totals")
        wait_until(lambda: each.metrics().value("weir_pool_backlog") == 5, "the backlog")
    gate.release()
    for each in (a, b):
        wait_until_all_finished(each)
    assert [each.metrics().value("weir_jobs_submitted_total") for each in (a, b)] == [7, 0]
    assert sum(each.metrics().value("weir_jobs_finished_total") for each in (a, b)) == 7


def test_no_count_goes_below_zero_when_a_node_moves_jobs_that_it_has_not_heard_of(node):
    a, b = (node(name, one_thread()) for name in "ab")
    a.client.post("/v1/pools/default/pause").expect(200)
    b.client.wait_for_pool(paused=True)
    for delay in 10 * ["1h", "0s"]:
        b.client.cancel(a.client.accept("echo", delay=delay)).expect(200)
        assert min(value for _, value in b.metrics().series("(?:weir_jobs|weir_pool_backlog)")) == 0


@pytest.mark.parametrize("text", ["\0", "'; --", "é" * 100])
def test_text_that_postgres_cannot_hold_is_no_outage(node, text):
    server = node("a")
    replies = [server.client.submit("echo", text, key=text), server.client.get("/v1/jobs", key=text),
               server.client.get("/v1/jobs", handler=text), server.client.get("/v1/jobs", pool=text),
               server.client.get("/v1/jobs?key=%FF"), server.client.get("/v1/jobs?handler=%FF")]
    assert [reply for reply in replies if reply.status >= 500] == []
    assert not server.log.find("the database is unavailable|the store could not")


def test_each_of_many_clients_hears_that_its_job_finished_on_another_node(node):
    runner, other = node("runner"), node("other")
    jobs = [{"id": each} for each in
            runner.client.accept_batch([{"handler": "echo", "delay": "1h"}] * 600)["job_ids"]]
    waiting = [other.raw() for _ in jobs]
    for connection, job in zip(waiting, jobs):
        connection.send(f"GET /v1/jobs/{job['id']}?wait=5m HTTP/1.1\r\nHost: localhost\r\n\r\n")
    wait_until(lambda: other.metrics().value("weir_http_connections") > len(jobs))
    for place in (0, 300, 599):
        runner.client.cancel(jobs[place]).expect(200)
        assert waiting[place].reply().json["state"] == "cancelled"
