"""A schedule makes one job for each of its times. test_cron.py checks the times themselves."""

import re
import signal

import pytest
from faults.jobs import seconds
from flows import most_at_once, start_nodes
from harness import run_weir, table, wait_until

pytest_plugins = ["faults.fixtures"]

DAY = 24 * 3600


def schedule(name="nightly", **keys):
    return table(f"schedules.{name}", **{"handler": "echo", **keys})


NIGHTLY = {"cron": "30 2 * * *", "time_zone": "Europe/Berlin"}
# Once it has fired twice more, every other schedule has seen the clock.
HEARTBEAT = schedule("heartbeat", handler="spin", payload={"us": 1}, every="100ms")


def fired(server, handler="echo"):
    """Oldest first."""
    return server.client.jobs(handler=handler)[::-1]


def wait_for_firings(server, count, handler="echo"):
    return wait_until(lambda: len(jobs := fired(server, handler)) >= count and jobs, f"{count} firings")


def minutes_fired(server):
    """Once the schedules have had time to fire. They look at the clock every second."""
    server.client.run("sleep", {"ms": 1100})
    return [job["created_at"][:16] for job in fired(server)]


def reload(server, config):
    before = len(server.log.find("reloaded|could not reload"))
    server.config_file.write_text(config)
    server.signal(signal.SIGHUP)
    wait_until(lambda: len(server.log.find("reloaded|could not reload")) > before, "the reload")


def test_half_past_two_in_berlin_fires_once_on_the_night_that_has_it_twice(weir, store, clock):
    clock.set("2031-10-26T00:20:00Z")
    config = schedule(**NIGHTLY, payload={"file": "backup.tar"}, priority="low", key="disk")
    nodes = start_nodes(weir, store, config, env=clock.env)
    assert fired(nodes[0]) == []
    clock.set("2031-10-26T00:29:59Z")
    job = nodes[0].client.finished(wait_for_firings(nodes[0], 1)[0])
    assert (job["schedule"], job["priority"], job["key"]) == ("nightly", "low", "disk")
    assert job["result"] == {"file": "backup.tar"}

    nodes[0].kill()
    nodes[0].start()
    clock.set("2031-10-26T01:30:00Z")
    assert minutes_fired(nodes[0]) == ["2031-10-26T00:30"]
    clock.set("2031-10-27T01:30:00Z")
    wait_for_firings(nodes[0], 2)
    assert minutes_fired(nodes[0]) == ["2031-10-26T00:30", "2031-10-27T01:30"]


def test_no_time_fires_twice_while_nodes_are_killed_and_reloaded(weir, store):
    config = schedule(every="100ms", overlap="allow")
    nodes = start_nodes(weir, store, config)
    for node in (nodes * 3)[:3]:
        wait_for_firings(node, len(fired(node)) + 3)
        reload(node, config)
        node.kill()
        node.start()
    tenths = [job["created_at"][:21] for job in wait_for_firings(nodes[0], len(fired(nodes[0])) + 3)]
    assert len(set(tenths)) == len(tenths)


def test_no_time_is_lost_to_a_kill_at_that_moment(weir, store, clock):
    clock.set("2031-01-01T12:00:00Z")
    nodes = start_nodes(weir, store, schedule(cron="@daily", overlap="allow"), env=clock.env)
    for day, node in zip(range(2, 6), nodes * 4):
        clock.set(f"2031-01-0{day}T00:00:00Z")
        reload(node, node.config)  # Which makes it look at the clock now.
        node.kill()
        wait_for_firings(node.start(), day - 1)
    assert minutes_fired(nodes[0]) == [f"2031-01-0{day}T00:00" for day in range(2, 6)]


@pytest.mark.parametrize("missed, made_up", [("run_once", ["2031-01-05T12:00"]), ("skip", [])])
def test_times_that_pass_while_the_server_is_down_fire_once_or_not_at_all(weir, clock, missed, made_up):
    clock.set("2031-01-01T12:00:00Z")
    server = weir(schedule(**NIGHTLY, missed=missed), env=clock.env)
    server.kill()
    clock.step(4 * DAY)
    assert minutes_fired(server.start()) == made_up
    assert bool(server.log.find("schedule skipped", schedule="nightly")) == (missed == "skip")
    clock.set("2031-01-06T01:30:00Z")
    assert wait_for_firings(server, len(made_up) + 1)[-1]["created_at"].startswith("2031-01-06T01:30")


def test_a_clock_that_is_set_back_a_little_repeats_nothing(weir, clock):
    clock.set("2031-01-01T01:20:00Z")
    server = weir(schedule(**NIGHTLY), env=clock.env)
    clock.set("2031-01-01T01:30:00Z")
    wait_for_firings(server, 1)
    clock.set("2031-01-01T01:20:00Z")
    server.restart()
    clock.set("2031-01-01T01:30:00Z")
    assert minutes_fired(server) == ["2031-01-01T01:30"]


def test_a_clock_that_was_a_year_ahead_does_not_silence_a_schedule_for_a_year(weir, clock):
    server = weir(schedule(every="100ms", overlap="allow"), env=clock.env)
    today = wait_for_firings(server, 1)[0]["created_at"]
    clock.step(365 * DAY)
    wait_until(lambda: seconds(fired(server)[-1]["created_at"]) > seconds(today) + DAY, "a firing next year")
    clock.step(-365 * DAY)
    server.log.wait_for("the clock was set back", schedule="nightly")
    wait_for_firings(server, len(fired(server)) + 3)


def test_by_default_a_time_is_skipped_while_an_earlier_job_is_unfinished(weir, store, gate):
    nodes = start_nodes(weir, store, gate.handler() + schedule(handler="gate", payload="a", every="50ms"))
    first = gate.wait_started()

    def wait_for_skips():
        def skips():
            return sum(len(node.log.find("schedule skipped a time", schedule="nightly")) for node in nodes)
        before = skips()
        wait_until(lambda: skips() >= before + 3, "times to be skipped")

    wait_for_skips()
    by_hand = nodes[0].client.post("/v1/schedules/nightly/run").expect(202)
    nodes[0].client.cancel(by_hand).expect(200)
    nodes[0].client.finished(by_hand)
    wait_for_skips()
    assert [job["id"] for job in fired(nodes[0], "gate")] == [first.job_id, by_hand["id"]]
    gate.release()
    jobs = [job for job in wait_for_firings(nodes[0], 6, "gate") if job["id"] != by_hand["id"]]
    assert most_at_once([nodes[0].client.finished(job) for job in jobs]) == 1


def test_overlap_can_be_allowed(weir, gate):
    weir(gate.handler() + schedule(handler="gate", payload="a", every="100ms", overlap="allow"))
    gate.wait_started(times=3)


def test_b2_a_schedule_is_never_refused(weir):
    server = weir(table("handlers.echo", max_backlog=1) + schedule(every="20ms"))
    wait_until(lambda: server.client.submit("echo", delay="1d").status == 202, "room for one job")
    wait_for_firings(server, len(fired(server)) + 2)


def test_sighup_adds_changes_and_removes_schedules(weir):
    server = weir()
    reload(server, schedule(every="20ms", payload="first"))
    assert server.client.finished(wait_for_firings(server, 1)[0])["result"] == "first"
    reload(server, schedule(cron="61 * * * *"))
    wait_for_firings(server, len(fired(server)) + 2)
    reload(server, schedule(every="30ms", payload="second"))
    assert server.client.finished(wait_for_firings(server, len(fired(server)) + 2)[-1])["result"] == "second"

    reload(server, HEARTBEAT)
    before = len(fired(server))
    wait_for_firings(server, 3, "spin")
    assert len(fired(server)) == before
    server.client.get("/v1/schedules/nightly").problem(404)


def test_a_new_or_changed_schedule_does_not_make_up_for_the_past(weir, clock):
    clock.set("2031-01-01T12:00:00Z")
    server = weir(schedule(cron="0 0 1 6 *"), env=clock.env)
    server.kill()
    clock.step(4 * DAY)
    assert minutes_fired(server.start(schedule(**NIGHTLY) + schedule("new", **NIGHTLY))) == []


def test_a_run_by_hand_is_made_once_for_its_idempotency_key(weir, store):
    nodes = start_nodes(weir, store, schedule(**NIGHTLY) + schedule("other", **NIGHTLY))

    def run(client, name="nightly"):
        return client.post(f"/v1/schedules/{name}/run", headers={"Idempotency-Key": "k"})

    replies = [node.in_background(run) for node in nodes * 3]
    assert len({reply.result().expect(200, 202)["id"] for reply in replies}) == 1
    assert len(nodes[0].client.jobs()) == 1
    run(nodes[0].client, "other").problem(422)


def test_the_routes_show_schedules_and_run_one_by_hand(weir):
    server = weir(schedule(**NIGHTLY, payload="a secret", key="disk")
                  + schedule("rare", handler="spin", payload={"us": 1}, every="3650d"))
    listed = server.admin.get("/v1/schedules")
    assert "a secret" not in listed.text
    nightly, rare = listed.expect(200)["schedules"]
    assert (NIGHTLY | {"name": "nightly", "missed": "run_once", "overlap": "skip"}).items() <= nightly.items()
    assert (rare["every"], len(rare["next"])) == ("3650d", 3)
    assert nightly["key"] == "disk" and "key" not in rare

    def times(**query):
        return server.client.get("/v1/schedules/nightly", **query)

    assert times(after="2031-01-01T02:30:00+01:00", count=1).expect(200)["next"] == [
        "2031-01-02T01:30:00.000000Z"]
    assert len(times(after="9999-12-30T12:00:00Z", count=1000).expect(200)["next"]) == 1
    for query in ({"count": 0}, {"count": 1001}, {"after": "2031-01-01T00:00:00"}):
        assert next(iter(query)) in times(**query).problem(400)

    job = server.client.post("/v1/schedules/nightly/run").expect(202)
    assert server.client.finished(job)["result"] == "a secret"
    server.client.post("/v1/schedules/other/run").problem(404)


@pytest.mark.parametrize("keys, fault", [
    ({"cron": "0 0 30 2 *"}, 'cron: "0 0 30 2 *" can never fire'),
    ({"cron": "0 0 31 apr,jun *"}, "can never fire"),
    ({"cron": "0 0 0 * * *"}, "expected five fields"),
    ({"cron": "60 * * * *"}, 'the minute "60" is not a number from 0 to 59'),
    ({"cron": "0 22-2 * * *"}, "runs backwards"),
    ({"cron": "*/0 * * * *"}, "needs a step"),
    ({"cron": "*/90 * * * *"}, "needs a step"),
    ({"cron": "1, * * * *"}, "the minute"),
    ({"cron": "0 0 * * mo"}, "or a name such as mon"),
    ({"cron": "@reboot"}, "is not one of @yearly"),
    ({"cron": "@daily", "time_zone": "Europe/Berln"}, 'the nearest is "Europe/Berlin"'),
    ({"cron": "@daily", "time_zone": "../zoneinfo/UTC"}, "not an IANA time zone"),
    ({"cron": "@daily", "every": "1s"}, "not both"),
    ({}, "a schedule needs one"),
    ({"every": "0s"}, "every: "),
    ({"every": "1s", "time_zone": "UTC"}, "applies only with cron"),
    ({"every": "1s", "missed": "all"}, "run_once"),
    ({"every": "1s", "handler": "ecko"}, '"echo"'),
    ({"every": "1s", "handler": "sleep", "payload": {"ms": "long"}}, "payload"),
])
def test_a_faulty_schedule_is_a_config_error(tmp_path, keys, fault):
    (tmp_path / "weir.toml").write_text(schedule(**keys))
    result = run_weir("check", "--config", tmp_path / "weir.toml")
    assert result.returncode == 2 and "schedules.nightly" in result.stderr and fault in result.stderr


def test_check_prints_the_next_three_times(tmp_path, clock):
    clock.set("2031-03-29T00:00:00Z")
    (tmp_path / "weir.toml").write_text(schedule(cron="30 2 * * *", time_zone="europe/berlin"))
    result = run_weir("check", "--config", tmp_path / "weir.toml", env=clock.env)
    assert result.returncode == 0 and "nightly (30 2 * * * in Europe/Berlin)" in result.stdout
    assert re.findall(r"2031-(\S+):00.000000Z", result.stdout) == [
        "03-29T01:30", "03-30T01:00", "03-31T00:30"]
