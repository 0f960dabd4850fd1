"""Commands, through REST. tests/server/handlers has the details."""

import psutil
import pytest
from harness import run_weir, table


def shell(script, **keys):
    return table("handlers.h", command=["sh", "-c", script], **keys)


def test_a_clients_text_stays_one_argument_or_is_refused(weir, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(tmp_path)
    params = {"text": {}, "file": {"type": "path", "under": "data", "default": "a"},
              "count": {"type": "integer", "default": 1}, "ratio": {"type": "number", "default": 0.5},
              "flag": {"type": "boolean", "default": False}}
    command = ["printf", "[%s]", *("{{" + name + "}}" for name in params)]
    client = weir(table("handlers.h", command=command, params=params)).client
    text = "a b; $(c) {{file}}"
    assert client.run("h", {"text": text})["result"] == f"[{text}][{tmp_path}/data/a][1][0.5][false]"
    for field, value in [("text", None), ("text", "-rf"), ("text", "a\0"), ("file", "../x"),
                         ("file", "link/x"), ("count", 1.5), ("ratio", "1"), ("flag", 0), ("other", 1)]:
        assert field in client.submit("h", {"text": "a", field: value}).problem(422)


@pytest.mark.parametrize("keys, shown", [
    ({"command": ["no-such-program"]}, "is not in PATH"),
    ({"worker": ["no-such-program"]}, "is not in PATH"),
    ({"command": ["echo", "{{a}}"]}, "is not a declared parameter"),
    ({"command": ["sh", "-c", "echo {{a}}"], "params": {"a": {}}}, """'echo "$1"', "sh", "{{a}}"]"""),
    ({"url": "127.0.0.1"}, "starts with http://"),
])
def test_check_and_start_up_refuse_a_handler_that_could_not_run_safely(weir, keys, shown):
    server = weir(table("handlers.h", **keys), start=False)
    status, line = server.fail_to_start()
    assert status == 2 and shown in line
    check = run_weir("check", "--config", server.config_file)
    assert check.returncode == 2 and shown in check.stderr


def test_unread_stdin_and_a_child_that_holds_the_pipes_never_hang_a_job(weir):
    job = weir(shell("sleep 600 & echo $!")).client.run("h", "x" * 2_000_000)
    assert not psutil.pid_exists(int(job["result"]))


def test_a_command_gets_the_job_and_inherits_nothing_else(weir):
    def program(name, *command):
        return table(f"handlers.{name}", command=command, env={"MODE": "fast"})

    config = (program("env", "env") + program("descriptors", "ls", "/proc/self/fd")
              + program("signals", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"))
    shared = {"PATH": "/usr/bin:/bin", "HOME": "/home/a", "LANG": "C.UTF-8", "TZ": "UTC"}
    client = weir(config, env={"WEIR_TOKEN": "hunter2", **shared}).client
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    job = client.run("env", headers={"traceparent": trace})
    assert dict(line.split("=") for line in job["result"].splitlines()) == shared | {
        "MODE": "fast", "WEIR_JOB_ID": job["id"], "WEIR_ATTEMPT": "1", "TRACEPARENT": trace}
    assert client.run("descriptors")["result"].split() == ["0", "1", "2", "3"]  # The last is the folder.
    assert [int(mask, 16) for mask in client.run("signals")["result"].split()[1::2]] == [0, 0]


def test_a_command_gives_way_to_the_server(weir):
    server = weir(table("handlers.h", command=["nice"]), wrapper=["nice", "-n", "2"])
    own = psutil.Process(server.pid).nice()
    assert own == min(psutil.Process().nice() + 2, 19)
    assert int(server.client.run("h")["result"]) == min(own + 5, 19)
