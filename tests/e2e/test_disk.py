"""A disk that is full, slow or failing."""

import concurrent.futures
import sys
import time

import psutil
import pytest

from faults.jobs import ending, ids, one_thread, wait_for_readiness
from faults.power_loss import Disk
from harness import table, wait_until

pytestmark = pytest.mark.store("sqlite")

pytest_plugins = ["faults.fixtures"]

KEY = {"Idempotency-Key": "k"}


@pytest.fixture
def server(weir, gate, faults):
    return weir(one_thread() + gate.handler(), env=faults.env)


def start_one(server, gate):
    job = server.client.accept("gate", "a")
    gate.wait_started("a")
    return job


def stays_unanswered(future):
    """A busy machine can only make this pass wrongly, never fail."""
    return not concurrent.futures.wait([future], timeout=0.2).done


def test_j1_neither_the_reply_nor_the_start_precedes_the_sync(weir, gate, faults):
    server = weir(gate.handler(idempotent=True), env=faults.env)
    faults.on("stall_sync")
    first = server.in_background(lambda client: client.accept("gate", "a", headers=KEY))
    faults.wait_for_stalled_sync()
    repeat = server.in_background(lambda client: client.accept("gate", "a", headers=KEY))
    assert stays_unanswered(repeat) and not first.done()
    assert gate.started() == []
    faults.off("stall_sync")
    assert first.result()["id"] == repeat.result()["id"] == gate.wait_started("a").job_id


def test_j2_j4_neither_a_result_nor_the_next_start_precedes_its_sync(server, gate, faults):
    job = start_one(server, gate)
    server.client.accept("gate", "b")
    waiting = server.in_background(lambda client: client.finished(job))
    faults.on("stall_sync")
    gate.release()
    faults.wait_for_stalled_sync()
    assert stays_unanswered(waiting)
    assert server.client.job(job)["state"] == "running"
    assert gate.started() == ["a"]
    faults.off("stall_sync")
    assert waiting.result()["result"] == "a"
    gate.wait_started("b")


def test_j2_the_reply_to_a_cancel_never_precedes_the_sync(server, gate, faults):
    start_one(server, gate)
    job = server.client.accept("echo")
    faults.on("stall_sync")
    cancel = server.in_background(lambda client: client.cancel(job))
    faults.wait_for_stalled_sync()
    assert stays_unanswered(cancel)
    assert server.client.job(job)["state"] == "queued"
    faults.off("stall_sync")
    assert cancel.result().expect(200)["state"] == "cancelled"


def test_j2_a_result_that_a_crash_left_unsynced_is_synced_before_a_client_sees_it(weir, gate, faults, store):
    disk = Disk(faults, store)
    server = weir(gate.handler(), env=faults.env)
    job = start_one(server, gate)
    faults.on("stall_sync")
    gate.release()
    faults.wait_for_stalled_sync()
    server.kill()
    faults.off("stall_sync")
    seen = server.start().client.finished(job)
    server.kill()
    disk.lose_power()
    assert server.start().client.finished(job) == seen


def test_low_space_refuses_new_jobs_lets_accepted_ones_finish_and_ends_by_itself(server, gate, faults):
    client = server.client
    running = start_one(server, gate)
    queued, unwanted = client.accept("gate", "b", headers=KEY), client.accept("echo")
    faults.on("low_space")
    assert "out of space" in wait_for_readiness(server, 503).problem(503)
    assert "out of space" in client.submit("echo").problem(503)
    server.log.wait_for("the store is low on space")
    assert server.metrics().value("weir_store_free_bytes") < 2**20
    client.get("/healthz").expect(200)
    assert client.accept("gate", "b", headers=KEY)["id"] == queued["id"]
    client.cancel(unwanted).expect(200)
    client.remove(unwanted).expect(204)
    gate.release()
    assert [client.finished(job)["result"] for job in (running, queued)] == ["a", "b"]

    faults.off("low_space")
    wait_for_readiness(server, 200)
    server.log.wait_for("the store has space again")
    assert ids([running, queued, client.run("echo")]) == ids(client.jobs())


def test_a_server_that_starts_low_on_space_runs_its_stored_jobs(server, gate, faults):
    start_one(server, gate)
    job = server.client.accept("echo")
    server.kill()
    client = server.start(table("server", min_free_space="1000TiB")).client
    assert "out of space" in client.submit("echo").problem(503)
    assert client.finished(job)["state"] == "succeeded"


def test_j1_a_full_disk_refuses_a_job_and_stores_nothing_of_it(server, faults):
    client = server.client
    done = client.run("echo")
    faults.on("no_space")
    assert "space" in client.submit("echo", 1, headers=KEY).problem(503)
    server.log.wait_for("the store cannot write")
    client.remove(done).problem(503)
    assert client.jobs(full="true") == [done]
    faults.off("no_space")
    wait_for_readiness(server, 200)
    assert client.run("echo", 2, headers=KEY)["result"] == 2


def test_j2_a_result_waits_out_a_full_disk_unseen_and_is_not_lost(server, gate, faults):
    client = server.client
    running, queued = start_one(server, gate), client.accept("gate", "b")
    faults.on("no_space")
    gate.release()
    assert "out of space" in wait_for_readiness(server, 503).problem(503)
    client.submit("echo").problem(503)
    client.cancel(queued).problem(503)
    assert client.job(running, wait="200ms")["state"] == "running"
    assert ids(client.jobs()) == ids([running, queued])
    assert gate.started() == ["a"]
    faults.off("no_space")
    assert [ending(client.finished(job)) for job in (running, queued)] == [("succeeded", 1, None)] * 2
    wait_for_readiness(server, 200)


def test_a_server_that_cannot_write_at_start_up_says_so_and_harms_nothing(server, faults):
    job = server.client.run("echo")
    assert server.stop() == 0
    faults.on("no_space")
    status, message = server.fail_to_start()
    assert status == 1 and "cannot open the store" in message
    faults.off("no_space")
    assert server.start().client.job(job) == job


def test_j1_after_a_failed_sync_nothing_is_acknowledged_until_a_restart(server, gate, faults):
    client = server.client
    done = client.run("echo")
    running, queued = start_one(server, gate), client.accept("gate", "b")
    faults.on("fail_sync")
    assert "sync" in client.submit("echo", headers=KEY).problem(503)
    faults.off("fail_sync")
    assert server.log.wait_for("the store failed to write or sync")["level"] == "error"

    gate.release()
    wait_until(lambda: not psutil.pid_exists(gate.starts()[0].pid), "the running job to exit")
    assert client.job(running, wait="700ms")["state"] == "running"
    for reply in (client.get("/readyz"), client.submit("echo", headers=KEY), client.cancel(queued)):
        assert "sync" in reply.problem(503)
    assert client.job(done) == done
    assert gate.started() == ["a"]

    client = server.restart().client
    assert ending(client.job(running)) == ("failed", 1, "interrupted")
    assert ending(client.finished(queued)) == ("succeeded", 1, None)
    assert client.run("echo", headers=KEY)["state"] == "succeeded"


def test_j2_a_result_whose_sync_failed_is_not_shown(server, gate, faults):
    job = start_one(server, gate)
    waiting = server.in_background(lambda client: client.job(job, wait="1m"))
    faults.on("fail_sync")
    gate.release()
    wait_for_readiness(server, 503)
    assert waiting.result()["state"] == "running"
    assert [each["state"] for each in server.client.jobs()] == ["running"]


def test_j1_jobs_acknowledged_after_a_failed_sync_and_a_restart_survive_a_power_loss(weir, faults, store):
    disk = Disk(faults, store)
    server = weir(env=faults.env)
    before = server.client.run("echo", 1)
    faults.on("fail_sync")
    server.client.submit("echo", 2).problem(503)
    faults.off("fail_sync")
    after = server.restart().client.run("echo", 3)
    server.kill()
    disk.lose_power()
    assert ids([before, after]) <= ids(server.start().client.jobs())


def test_j7_results_do_not_pile_up_behind_a_slow_disk(weir, gate, faults):
    program = """
import sys
with open(3, "w", buffering=1) as replies:
    for line in sys.stdin:
        print('{"result":"%s"}' % ("x" * 1_000_000), file=replies)
"""
    server = weir(one_thread() + gate.handler(idempotent=True)
                  + table("handlers.large", worker=[sys.executable, "-c", program], idempotent=True),
                  env=faults.env)
    start_one(server, gate)
    batch = server.client.accept_batch([{"handler": "large"}] * 100)
    faults.on("stall_sync")
    gate.release()

    def ended():
        return server.metrics().value("weir_job_run_seconds_count", handler="large")

    wait_until(lambda: ended() >= 33, "32 MiB of results")
    # Without a bound, many more would end in this time.
    time.sleep(0.5)
    assert ended() < 50
    faults.off("stall_sync")
    assert server.client.finished_batch(batch)["counts"]["succeeded"] == 100
