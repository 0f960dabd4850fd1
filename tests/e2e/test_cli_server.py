"""Pools, handlers and schedules from the command line, its help, and its advice when it cannot connect."""

import json
import re
import shlex
import signal

import pytest
from harness import REPOSITORY, run_weir, table, wait_until
from shell import Shell, rows

pytestmark = pytest.mark.store("sqlite")

NIGHTLY = table("schedules.nightly", handler="echo", payload={"n": 1}, cron="30 2 29 2 *",
                time_zone="Europe/Berlin")


def test_pools_shows_the_live_figures(weir, gate):
    server = weir(table("pools.default", max_pool_size=1, queue_size=2, overload="backlog") + gate.handler())
    for _ in range(6):
        server.client.accept("gate", "a")
    server.client.wait_for_pool(active_threads=1, queue_depths=[2], backlog=3)
    [row] = rows(Shell(server).ok("pools"))
    assert [row[name] for name in ("POOL", "STATE", "BUSY", "QUEUED", "BACKLOG", "QUEUES")] == [
        "default", "saturated", "1", "2", "3", "[2]"]
    assert "overload\tbacklog\n" in Shell(server).ok("pools", "default")


def test_a_pool_is_resized_paused_and_resumed(server):
    shell = Shell(server, WEIR_URL="")
    shell.ok("pools", "--url", server.url, "resize", "default", "--core", "3", "--max", "5",
             "--min-spare", "2", "--queue-size", "7", "--keep-alive", "90s", "--overload", "reject",
             "--max-hold", "3s", "--work-stealing", "false")
    assert dict(core_pool_size=3, max_pool_size=5, min_spare_threads=2, queue_size=7, keep_alive="90s",
                overload="reject", max_hold="3s", work_stealing=False).items() <= server.client.pool().items()
    shell = Shell(server)
    assert rows(shell.ok("pools", "pause", "default"))[0]["STATE"] == "paused"
    assert server.client.pool()["paused"]
    assert not json.loads(shell.ok("pools", "resume", "default", "--json"))["paused"]
    assert "what to change" in shell.fails(2, "pools", "resize", "default")
    assert "core_pool_size" in shell.fails(1, "pools", "resize", "default", "--core", "6")
    assert "nowhere" in shell.fails(1, "pools", "pause", "nowhere")


def test_watching_in_a_pipe_prints_one_reading_after_another(server):
    with Shell(server).start("pools", "--watch", "--interval", "10ms", "--json") as command:
        wait_until(lambda: command.stdout.count("\n") >= 2)
        command.process.send_signal(signal.SIGINT)
        assert command.wait() == 0
    assert {json.loads(line)["pools"][0]["name"] for line in command.stdout.splitlines()} == {"default"}


def test_handlers_shows_what_submit_takes(weir):
    shell = Shell(weir(table("handlers.pack", command=["echo", "{{file}}", "{{level}}"], params={
        "file": {"type": "path", "under": "."},
        "level": {"type": "integer", "default": 1, "choices": [1, 9]}})))
    usages = {row["HANDLER"]: row["PARAMETERS"] for row in rows(shell.ok("handlers"))}
    assert usages["pack"] == "file=path [level=1|9]"
    assert "level\tinteger\t1\t[1,9]\n" in shell.ok("handlers", "pack")
    assert json.loads(shell.ok("handlers", "pack", "--json"))["kind"] == "command"
    assert 'the nearest is "pack"' in shell.fails(1, "handlers", "pak")


def test_schedules_shows_the_next_times_and_runs_one_now(weir):
    server = weir(NIGHTLY)
    shell = Shell(server)
    assert rows(shell.ok("schedules")) == [{
        "SCHEDULE": "nightly", "HANDLER": "echo", "WHEN": "30 2 29 2 * Europe/Berlin",
        "NEXT": server.client.get("/v1/schedules/nightly").json["next"][0]}]
    assert shell.ok("schedules", "nightly", "--after", "2030-01-01T00:00:00+01:00", "--count", "2").endswith(
        "NEXT\n2032-02-29T01:30:00.000000Z\n2036-02-29T01:30:00.000000Z\n")
    assert shell.ok("schedules", "run", "nightly", "--wait") == '{"n":1}\n'


def test_a_refused_connection_or_token_says_what_to_try(weir):
    server = weir(env={"WEIR_TOKEN": "f" * 32})
    commands = (["jobs"], ["submit", "echo"], ["pools", "--watch"], ["submit", "echo", "--from", "-"])
    for command in commands:
        assert "set WEIR_TOKEN" in Shell(server).fails(1, *command)
    assert server.stop() == 0
    for command in commands:
        advice = Shell(server).fails(1, *command)
        assert "refused" in advice and "`weir serve`" in advice and advice.count("\n") == 1


def test_no_command_succeeds_if_its_output_is_lost(server):
    shell = Shell(server, WEIR_TOKEN="f" * 32)
    with open("/dev/full", "w") as full:
        for command in (["token"], ["check"], ["load", "--duration", "10ms"]):
            assert "No space left" in shell.fails(1, *command, stdout=full)


def test_a_mistyped_command_gets_the_nearest_one():
    assert run_weir("help", "jobs").stdout == run_weir("jobs", "--help").stdout
    for arguments, advice in [
        (["jbos"], "the nearest is jobs"),
        (["pools", "resze", "default"], "the nearest is resize"),
        (["pools", "other", "pause", "default"], "does not go with pause"),
        (["job"], "weir job --help"),
        ([], "submit"),
    ]:
        result = run_weir(*arguments)
        assert (result.returncode, result.stdout) == (2, "") and advice in result.stderr


def commands_in_help(*words):
    text = run_weir(*words, "--help").stdout
    listed = re.sub(r"(?s)(Options|Positionals|Examples):\n.*?(\n\n|$)", "", text)
    yield words, text
    for name in re.findall(r"(?m)^  ([a-z]+)  ", listed):
        yield from commands_in_help(*words, name)


def test_every_command_has_examples_and_the_manual_has_every_client_flag():
    helps = dict(commands_in_help())
    assert {("submit",), ("serve",), ("pools", "resize")} <= helps.keys()
    manual = "".join((REPOSITORY / "docs" / page).read_text() for page in ("cli.md", "deployment.md"))
    for words, text in helps.items():
        assert " ".join(("weir", *words)) in text.split("Examples:")[1], words
        assert max(map(len, text.splitlines())) <= 80, words
        flags = re.findall(r"(?m)^  (?:-\w,)?(--[a-z-]+)", text)
        assert "--url" not in flags or [flag for flag in flags if flag not in manual] == []


def test_the_manuals_examples_work_against_the_example_config(weir):
    server = weir(REPOSITORY / "examples/weir.toml")
    (server.folder / "files.jsonl").write_text('{"file":"README.md"}\n{"file":"dev"}\n')
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/cli.md").read_text(), re.DOTALL)
    lines = "".join(blocks).splitlines()
    assert lines
    for line in lines:
        Shell(server).ok(*shlex.split(line, comments=True)[1:])
