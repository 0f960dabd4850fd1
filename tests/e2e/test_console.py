"""The web console, in real Chromium. A script error or a breach of the policy fails any of these tests."""

import json
import re
import signal
from urllib.parse import urlsplit

import pytest
from harness import REPOSITORY, table, wait_until
from harness.browser import Console, start_chromium
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.store("sqlite")

TOKEN, SUBMIT_TOKEN = "the-full-token-0123456789", "the-submit-token-0123456789"
BADGE, ROWS = "h1 .badge", "[aria-label=Jobs] tbody tr"
PAYLOAD, RESULT = "[aria-label=Payload] pre", "[aria-label=Result] pre"
STDOUT, STDERR = "[aria-label=stdout]", "[aria-label=stderr]"

# JSON.parse would change every member of this.
EXACT = '{"z":12345678901234567890123,"2":1.10,"1":1e400,"z":-0,"s":"\\u00e9\\"],{\\\\"}'
HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script></pre><b id=made>&amp;'

REPORT = table("handlers.report", command=["cat"], result="json", params={
    "title": {"type": "string", "pattern": "(?s)[a-z\\s]+"},
    "account": {"type": "integer", "default": 9007199254740993},
    "scale": {"type": "number", "default": 1},
    "region": {"type": "integer", "choices": [1, 9007199254740995], "default": 1},
    "draft": {"type": "boolean", "default": False},
})


@pytest.fixture(scope="module")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def console(chromium, tmp_path):
    console = Console(chromium, tmp_path)
    yield console
    assert console.close() == []


def shell(name, script, **keys):
    return table(f"handlers.{name}", command=["sh", "-c", script], **keys)


def shown_job(console, server):
    """The text of the job whose view has opened."""
    console.find(BADGE)
    return server.client.get("/v1/" + console.place).text


def listed_ids(console):
    return console.run("return [...document.querySelectorAll('[aria-label=Jobs] a.id')].map((a) => a.title)")


def see_listed(console, jobs):
    ids = [job if isinstance(job, str) else job["id"] for job in jobs]
    console.wait(lambda: listed_ids(console) == ids, f"the list to be {ids}")


def keep_port(server):
    server.env["WEIR_LISTEN"] = urlsplit(server.url).netloc


# Serving


def test_both_listeners_serve_every_file_under_a_strict_policy_without_a_token(weir):
    server = weir(env={"WEIR_TOKEN": TOKEN})
    folder = REPOSITORY / "server/console"
    files = {f"/console/{file.name}": file for file in folder.iterdir()
             if file.suffix in (".js", ".css", ".svg")}
    for admin in (False, True):
        client = server.connect(admin=admin, token=None)
        for path, file in (files | {"/": folder / "index.html"}).items():
            reply = client.get(path)
            assert reply.status == 200
            assert reply.text == file.read_text() or (admin and file.name == "listener.js")
            policy = dict(each.split(" ", 1) for each in reply.headers["Content-Security-Policy"].split("; "))
            assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
            assert set(policy.values()) == {"'none'", "'self'", "'script'"}
            assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert "no file" in client.get("/console/CMakeLists.txt").problem(404)


def test_the_browser_enforces_the_policy(console, server):
    console.open(server.url)
    refusal = console.run("try { document.body.innerHTML = '<b>' } catch (error) { return error.message }")
    assert "TrustedHTML" in refusal
    console.run("document.body.setAttribute('style', 'display: none')")
    assert console.texts("body")
    errors = []
    wait_until(lambda: errors.extend(console.errors()) or "style-src" in str(errors), "a logged breach")


def test_the_admin_listener_says_that_it_takes_no_submissions(console, server):
    console.open(server.admin_url, "submit")
    console.see("admin listener")
    console.find("[type=submit]:disabled")


# Pools


def test_the_first_view_names_every_pool(console, weir):
    names = ["default", *(f"pool-{number:02}" for number in range(12))]
    console.open(weir("".join(table(f"pools.{name}", core_pool_size=1) for name in names)).url)
    console.see_exactly(".pool h2", names)


def test_the_picture_follows_a_pool_into_overload_and_out(console, weir, gate):
    pool = table("pools.default", core_pool_size=1, max_pool_size=2, queue_size=2, keep_alive="10ms",
                 max_hold="10ms")
    server = weir(pool + gate.handler())

    def see_workers(*labels):
        script = "return [...document.querySelectorAll('.worker')].map((each) => each.ariaLabel).sort()"
        console.wait(lambda: console.run(script) == list(labels), labels)

    console.open(server.url)
    see_workers("Not started", "Spare, 0 of 2 queued")
    console.see("Open", ".tile")

    for number in range(2):
        server.client.accept("gate", f"running{number}")
        gate.wait_started(f"running{number}")
    see_workers("Busy, 0 of 2 queued", "Busy, 0 of 2 queued")
    for number in range(4 + 1 + 3):  # The queues, the caller thread and the backlog.
        server.client.accept("gate", f"later{number}")
    see_workers("Busy, 2 of 2 queued", "Busy, 2 of 2 queued")
    console.see_exactly(".backlog strong", ["3"])
    console.see("Caller busy")
    console.see_exactly(".pool .badge", ["saturated"])
    console.see("Throttled", ".tile")
    assert server.metrics().value("weir_acceptor_throttled") == 1

    gate.release()
    see_workers("Not started", "Spare, 0 of 2 queued")
    console.see_exactly(".backlog strong", ["0"])
    console.see("Caller idle")
    console.see("Open", ".tile")
    console.see("10 since start-up", ".tile")


def test_a_pool_sums_the_work_of_its_own_handlers(weir, gate):
    server = weir(table("pools.other", max_pool_size=1) + gate.handler(pool="other")
                  + shell("t", ":", pool="other"))
    server.client.run("echo")
    server.client.run("t")
    server.client.accept("gate", "a")
    gate.wait_started("a")
    server.client.accept("t")
    server.client.accept("t", delay="1h")
    pool = server.client.wait_for_pool("other", attempts_started=2, attempts_ended=1,
                                       jobs={"scheduled": 1, "blocked": 0, "queued": 1, "running": 1})
    waits = [server.metrics().value("weir_job_wait_seconds_sum", handler=name) for name in ("gate", "t")]
    assert pool["waited_seconds"] == pytest.approx(sum(waits))


def test_the_charts_draw_throughput_and_waiting_time(console, weir, gate):
    server = weir(table("pools.default", max_pool_size=1) + gate.handler())

    def has_risen(chart, rank):
        line = console.find(f".chart:nth-child({chart}) .trace[data-rank='{rank}']").get_attribute("d")
        return any(float(y) < 100 for y in re.findall(r",([\d.]+)", line))  # The baseline is at 100.

    server.client.accept("gate", "a")
    gate.wait_started("a")
    server.client.accept_batch([{"handler": "echo"}] * 20)
    console.open(server.url)
    console.wait(lambda: has_risen(2, 1), "the next job's wait to be drawn")
    assert not has_risen(1, 0) and not has_risen(2, 0)
    gate.release()
    console.wait(lambda: has_risen(1, 0) and has_risen(2, 0), "throughput and the mean wait to be drawn")


def test_a_pool_is_resized_paused_and_resumed(console, weir):
    server = weir(table("pools.default", core_pool_size=2, max_pool_size=3))
    console.open(server.url)
    console.click("Resize")
    console.fill("max_pool_size", "1")
    console.click("Apply")
    console.see("max_pool_size", "dialog [role=alert]")
    server.client.request("PATCH", "/v1/pools/default", {"keep_alive": "7s"}).expect(200)
    console.fill("max_pool_size", "5")
    console.click("Apply")
    console.see_count(".worker", 5)
    assert server.client.pool()["keep_alive"] == "7s"

    console.click("Pause")
    console.see_exactly(".pool .badge", ["paused"])
    assert server.client.pool()["paused"]
    console.click("Resume")
    server.client.wait_for_pool(paused=False)


# Submitting


def test_the_form_is_made_from_the_declared_parameters(console, weir):
    server = weir(REPORT)
    console.open(server.url, "submit")
    account = console.find('[name="payload.account"]')
    assert account.get_attribute("placeholder") == "Default: 9007199254740993"
    console.fill("payload.title", "third quarter")
    console.fill("payload.account", " +0012345678901234567890123 ")
    console.fill("payload.scale", "-.50")
    console.choose("payload.region", "9007199254740995")
    console.click("Priority, delay and limits")
    console.choose("priority", "high")
    console.click("Submit", "form")
    console.see_exactly(BADGE, ["succeeded"])
    job = json.loads(shown_job(console, server), parse_int=str, parse_float=str)
    assert job["priority"] == "high"
    assert job["payload"] == {"title": "third quarter", "account": "12345678901234567890123",
                              "scale": "-0.50", "region": "9007199254740995"}


def test_a_refused_field_is_named_and_focused_and_nothing_is_submitted(console, weir):
    server = weir(REPORT)
    console.open(server.url, "submit/report")

    def refused(field, cause):
        console.click("Submit", "form")
        console.see(cause, "form [role=alert]")
        assert console.find("[aria-invalid]:focus").get_attribute("name") == field

    refused("payload.title", "missing")
    console.fill("payload.title", "UPPER")
    refused("payload.title", "does not match")
    console.fill("payload.account", '1,"draft":true')
    refused("payload.account", "a whole number")
    console.click("Write the payload as JSON")
    console.fill("payload", '{"title":"a"},"priority":"high"')
    refused("payload", "not JSON")
    assert server.client.jobs() == []


def test_every_digit_and_the_order_of_keys_are_submitted_shown_and_copied(console, server):
    console.open(server.url, "submit/echo")
    console.fill("payload", f"\ufeff {EXACT}\r\n")
    console.click("Submit", "form")
    for panel in (PAYLOAD, RESULT):
        assert re.sub(r"\s", "", console.see("z", panel)) == EXACT
    assert f'"payload":{EXACT}' in shown_job(console, server)
    first = console.place.removeprefix("jobs/")
    assert console.download("[aria-label=Result]", f"{first}.result.json").decode() == EXACT

    console.click("Submit a copy")
    console.click("Submit", "form")
    assert f'"payload":{EXACT}' in shown_job(console, server)
    assert len(server.client.jobs()) == 2


def test_a_copy_is_exact_even_if_the_fields_cannot_hold_it(console, weir):
    server = weir(REPORT)
    console.open(server.url)
    for payload, control in (({"title": "one line"}, "payload.title"), ({"title": "two\nlines"}, "payload")):
        console.go("jobs/" + server.client.run("report", payload, on_finish="echo")["id"])
        console.see(payload["title"][:3], PAYLOAD)
        console.click("Submit a copy")
        assert "line" in console.value(control)
        console.click("Submit", "form")
        copy = json.loads(shown_job(console, server))
        assert (copy["payload"], copy["on_finish"]) == (payload, "echo")


def test_submitting_again_after_a_lost_reply_makes_no_second_job(console, weir, gate):
    pool = table("pools.default", max_pool_size=1, queue_size=1, max_hold="5m")
    server = weir(pool + gate.handler())
    keep_port(server)
    server.client.accept("gate", "running")
    gate.wait_started("running")
    server.client.accept("gate", "queued")
    console.open(server.url, "submit/gate")
    console.fill("payload", '"held"')
    console.click("Submit", "form")
    held = gate.wait_started("held")
    server.kill()
    console.see("safe to submit again")

    gate.release()
    server.start()
    console.click("Submit", "form")
    assert json.loads(shown_job(console, server))["id"] == held.job_id
    assert len(server.client.jobs()) == 3


# One job


def test_a_job_is_watched_cancelled_retried_and_deleted(console, weir, gate):
    server = weir(gate.handler())
    console.open(server.url, "submit/gate")
    console.fill("payload", '"a"')
    console.click("Submit", "form")
    console.see_exactly(BADGE, ["running"])
    console.click("Cancel")
    console.see_exactly(BADGE, ["cancelled"])

    gate.fail("a", attempt=2, status=3)
    console.click("Retry")
    console.see_exactly(BADGE, ["failed"])
    console.see("a was told to fail", ".failure")
    console.see("a was told to fail", STDERR)

    gate.release("a")
    console.click("Retry")
    console.see_exactly(RESULT, ['"a"'])
    console.see_exactly("[aria-label=Attempts] .badge", ["succeeded", "exit 3", "cancelled"])
    console.see("Empty", STDERR)
    console.choose("attempt", "attempt 2")
    console.see("a was told to fail", STDERR)

    console.click("Delete")
    console.click("Delete it")
    console.see("No jobs yet")
    assert server.client.jobs() == []


def test_output_appears_while_the_job_runs(console, weir, tmp_path):
    script = r"""printf '\033[32mgreen\033[0m\r\n10%%\r99%%\n\303'; echo warned >&2
                 until [ -e go ]; do sleep 0.02; done; printf '\251\a'"""
    server = weir(shell("talk", script, cwd=tmp_path))
    console.open(server.url, "jobs/" + server.client.accept("talk")["id"])
    console.see_exactly(f"{STDOUT} pre", ["green\n99%\n"])
    console.see("warned", STDERR)
    console.see_exactly(BADGE, ["running"])
    (tmp_path / "go").touch()
    console.see_exactly(f"{STDOUT} pre", ["green\n99%\né␇"])


def test_60_mb_of_output_show_as_their_end_and_download_whole(console, weir):
    server = weir(shell("flood", "yes 123456789 | head -c 60000000; echo the end"))
    job = server.client.run("flood")
    console.open(server.url, f"jobs/{job['id']}")
    shown = console.see("the end", f"{STDOUT} pre")
    assert len(shown) < 70_000
    console.see("The end of 57 MiB", STDOUT)
    console.see("too large", "[aria-label=Result]")
    assert console.run("const p = arguments[0]; return p.scrollHeight - p.scrollTop - p.clientHeight",
                       console.find(f"{STDOUT} pre")) < 8
    assert console.download(STDOUT, f"{job['id']}.1.stdout") == b"123456789\n" * 6_000_000 + b"the end\n"


def test_a_payload_of_megabytes_shows_as_its_start(console, server):
    job = server.client.run("echo", {"text": "\\" * 2_000_000, "numbers": list(range(300_000))})
    console.open(server.url, f"jobs/{job['id']}")
    console.see("Only its start", "[aria-label=Payload]")
    assert len(console.see('"text"', PAYLOAD)) <= 50_000


def test_html_from_a_job_stays_text_in_every_view(console, weir):
    server = weir(shell("shout", 'cat; printf %s "$TEXT" >&2; exit 1', env={"TEXT": HTML}))
    submissions = [{"handler": name, "payload": {HTML: HTML}, "key": HTML, "ref": HTML + name}
                   for name in ("shout", "echo")]
    failed, echoed = server.client.accept_batch(submissions)["job_ids"]
    server.client.finished(failed)
    server.client.finished(echoed)
    quoted = json.dumps(HTML)

    def shows(place, *expected):
        console.go(place)
        for text, within in expected:
            console.see(text, within)
        assert console.run("return document.querySelectorAll('#made, main img, main script').length") == 0

    console.open(server.url)
    shows("pools", (HTML, ROWS))
    shows("jobs", (f"key {HTML}", ROWS))
    shows(f"jobs/{failed}", (quoted, PAYLOAD), (HTML, ".failure"), (HTML, ".facts"), (quoted, STDOUT),
          (HTML, STDERR), (HTML, "[aria-label=Attempts]"))
    shows(f"jobs/{echoed}", (quoted, RESULT))
    console.click(HTML, ".facts")
    see_listed(console, [echoed, failed])
    shows(f"submit/{HTML}", (HTML, ".notice"))
    shows("jobs?key=<b id=made>", ("<b id=made>", ".empty"))


def test_a_workers_progress_and_a_blocked_jobs_parents_are_shown(console, weir):
    script = """read -r job; echo '{"progress":0.29}' >&3; read -r never"""
    server = weir(table("handlers.slow", worker=["sh", "-c", script]))
    parent = server.client.accept("slow")
    console.open(server.url, "jobs/" + server.client.accept("echo", depends_on=[parent["id"]])["id"])
    console.see_exactly(BADGE, ["blocked"])
    console.click("…" + parent["id"][-8:], ".facts")
    console.see("29%", ".facts")


# Lists


def test_jobs_are_filtered_and_the_back_button_undoes_a_filter(console, weir):
    server = weir(table("pools.other") + shell("fail", "exit 1", pool="other"))
    run = server.client.run
    plain, keyed, failed = run("echo"), run("echo", key="a+b &c"), run("fail")
    console.open(server.url, "jobs")
    see_listed(console, [failed, keyed, plain])
    console.click("Failed")
    see_listed(console, [failed])
    console.click("All")
    console.choose("pool", "default")
    see_listed(console, [keyed, plain])
    console.choose("age", "The last hour")
    console.fill("key", "a+b &c")
    console.press(Keys.ENTER)
    see_listed(console, [keyed])
    console.fill("handler", "fail")
    console.press(Keys.ENTER)
    console.see("No job matches")
    console.driver.back()
    see_listed(console, [keyed])
    assert (console.value("handler"), console.value("key"), console.value("age")) == ("", "a+b &c", "1h")


def test_paging_reaches_every_job_once(console, server):
    ids = server.client.accept_batch([{"handler": "echo"}] * 120)["job_ids"][::-1]
    console.open(server.url, "jobs")
    for step, start in ((None, 0), ("Older", 50), ("Older", 100), ("Newer", 50), ("Newest", 0)):
        if step:
            console.click(step)
        see_listed(console, ids[start:start + 50])


def test_a_list_keeps_up_without_taking_the_focus_or_typed_text(console, server):
    console.open(server.url, "jobs")
    console.see("No jobs yet")
    console.fill("key", "half typed")
    see_listed(console, [server.client.run("echo")])
    assert (console.focused(), console.value("key")) == ("Key", "half typed")


def test_all_matching_jobs_are_cancelled_and_retried_after_a_question(console, server):
    server.client.post("/v1/pools/default/pause").expect(200)
    server.client.accept_batch([{"handler": "echo", "key": "k"}] * 60 + [{"handler": "echo"}])
    console.open(server.url, "jobs?key=k")
    console.click("Keep up to date")
    console.click("Cancel all…")
    console.see("key “k”", "dialog")
    console.click("Go back")
    console.click("Retry all…")
    console.click("Retry them")
    console.see("Retried 0 jobs")
    console.click("Cancel all…")
    console.click("Cancel them")
    console.see("Cancelled 60 jobs")
    console.see_exactly(f"{ROWS} .badge", ["cancelled"] * 50)
    assert len(server.client.jobs(state="queued")) == 1
    console.click("Retry all…")
    console.click("Retry them")
    console.see("Retried 60 jobs")


def test_a_batch_shows_its_progress_and_leads_to_its_failures(console, weir, gate):
    server = weir(gate.handler())
    console.open(server.url, "batches")
    console.see("No batches")
    entries = [{"handler": "echo"}] * 3 + [{"handler": "gate", "payload": "a"}]
    batch = server.client.accept_batch(entries)
    console.see_exactly(".percent", ["75%"])
    gate.fail("a")
    console.see_exactly(".percent", ["100%"])
    console.click("1 failed")
    see_listed(console, batch["job_ids"][3:])
    console.see("3 succeeded", ".batch")


def test_a_schedule_shows_its_next_run_and_runs_by_hand(console, weir):
    server = weir(table("schedules.leap", handler="echo", payload="tick", cron="0 12 29 2 *"))
    console.open(server.url, "schedules")
    next_run = server.client.get("/v1/schedules/leap").expect(200)["next"][0]
    assert console.find("tbody time").get_attribute("datetime") == next_run
    console.see("in ", "tbody time")
    console.click("Run now")
    console.see_exactly(RESULT, ['"tick"'])


def test_a_thousand_handlers_are_searched_and_the_busy_ones_come_first(console, weir):
    server = weir("".join(table(f"handlers.h{number:03}", command=["true"]) for number in range(1000)))
    server.client.accept("h777", delay="1h")
    console.open(server.url, "handlers")
    console.see_count("tbody tr", 100)
    assert console.texts("tbody td")[0] == "h777"
    console.find("[type=search]").send_keys("H998")
    console.see_count("tbody tr", 1)
    console.click("Submit to h998")
    console.click("Submit", "form")
    assert json.loads(shown_job(console, server))["handler"] == "h998"


def test_a_handler_that_left_the_config_with_jobs_is_pointed_out(console, weir):
    server = weir(shell("gone", ":"))
    job = server.client.accept("gone", delay="1h")
    console.open(server.restart("").url, "handlers")
    console.see("gone has left the config")
    console.click("1 unfinished job")
    see_listed(console, [job])


def test_an_id_opens_its_job_or_batch(console, server):
    batch = server.client.accept_batch([{"handler": "echo"}])
    console.open(server.url)
    for typed, expected, within in ((f'"{batch["job_ids"][0].upper()}",', batch["job_ids"][0], ".subtitle"),
                                    (batch["id"], batch["id"], ".batch"),
                                    ("100%/?", "No such job", ".empty")):
        console.press("/", typed, Keys.ENTER)
        console.see(expected, within)


# Access and the connection


def test_the_console_asks_for_the_token_and_keeps_it_for_the_tab(console, weir):
    server = weir(env={"WEIR_TOKEN": TOKEN, "WEIR_SUBMIT_TOKEN": SUBMIT_TOKEN})
    job = server.client.run("echo", "secret")
    console.open(server.url, f"jobs/{job['id']}")
    for wrong, cause in (("guess", "does not know"), ("ünï€", "weir token"),
                         (SUBMIT_TOKEN, "can only submit")):
        console.fill("token", wrong)
        console.press(Keys.ENTER)
        console.see(cause, "form [role=alert]")
    console.fill("token", f" {TOKEN} ")
    console.press(Keys.ENTER)
    console.see("secret", RESULT)
    console.see("Empty", STDOUT)

    console.driver.refresh()
    console.see("secret", RESULT)
    assert console.run("return localStorage.length") == 0
    console.click("Sign out")
    console.see("needs its token")
    assert console.run("return sessionStorage.length") == 0


def test_a_remembered_token_serves_other_tabs_until_it_is_changed(console, weir):
    server = weir(env={"WEIR_TOKEN": TOKEN})
    keep_port(server)
    console.open(server.url)
    console.fill("token", TOKEN)
    console.click("Remember it in this browser")
    console.click("Sign in")
    console.find(".pool")
    console.driver.switch_to.new_window("tab")
    console.open(server.url, "submit/echo")
    console.fill("payload", '"unsent"')

    server.env["WEIR_TOKEN"] = TOKEN + "-new"
    server.restart()
    console.see("no longer works")
    console.fill("token", TOKEN + "-new")
    console.click("Sign in")
    assert console.value("payload") == '"unsent"'


def test_a_lost_connection_is_shown_and_the_view_recovers(console, weir, tmp_path):
    script = "echo attempt $WEIR_ATTEMPT; until [ -e go ]; do sleep 0.02; done"
    server = weir(shell("talk", script, cwd=tmp_path, idempotent=True))
    keep_port(server)
    console.open(server.url, "jobs/" + server.client.accept("talk")["id"])
    console.see("attempt 1", STDOUT)
    server.kill()
    console.see("not answering", "#banner")
    console.see("Cut off", STDOUT)
    console.see("attempt 1", STDOUT)
    console.click("Cancel")
    console.see("did not answer", "#toast")

    (tmp_path / "go").touch()
    server.start()
    console.see_exactly(BADGE, ["succeeded"])
    console.see("attempt 2", STDOUT)
    console.see_exactly("#banner p, #connection", ["Live"])


def test_a_server_that_hangs_counts_as_lost(console, server):
    console.open(server.url)
    server.signal(signal.SIGSTOP)
    console.see("Disconnected", "#connection")
    server.signal(signal.SIGCONT)
    console.see("Live", "#connection")


def test_a_draining_server_says_why_it_takes_no_jobs(console, weir, gate):
    server = weir(table("server", shutdown_grace="5m") + gate.handler())
    server.client.accept("gate", "a")
    gate.wait_started("a")
    console.open(server.admin_url)
    server.signal(signal.SIGTERM)
    console.see(wait_until(lambda: server.admin.get("/readyz").json.get("detail")), "#banner")
    gate.release()
    assert server.wait() == 0


# Keyboard, colours and width


def test_a_job_is_submitted_and_cancelled_by_keyboard_alone(console, weir, gate):
    console.open(weir(gate.handler()).url)
    console.tab_to("Submit")
    console.press(Keys.ENTER)
    console.find("textarea")
    console.tab_to("Payload")
    console.press('"a"')
    console.tab_to("Submit")
    console.press(Keys.ENTER)
    console.see_exactly(BADGE, ["running"])
    console.tab_to("Cancel")
    console.press(Keys.ENTER)
    console.see_exactly(BADGE, ["cancelled"])


def test_the_colours_follow_the_system_until_the_user_chooses(console, server):
    def is_dark():
        colour = console.run("return getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    console.open(server.url)
    assert not is_dark()
    console.prefer("dark")
    assert is_dark()
    console.click("Switch between light and dark")
    console.driver.refresh()
    assert not is_dark()


def test_no_view_scrolls_sideways_on_a_phone(console, weir):
    name = "a_long_name_" * 4
    server = weir(table(f"pools.{name}", max_pool_size=30)
                  + shell(name, "printf %0999d 0 >&2; exit 1", pool=name)
                  + table(f"schedules.{name}", handler=name, cron="0 12 29 2 *") + REPORT)
    batch = server.client.accept_batch([{"handler": name, "payload": "x" * 999, "key": "k" * 255}])
    job = server.client.finished(batch["job_ids"][0])
    console.resize(360, 740)
    console.open(server.url)
    for place, last in (("pools", ROWS), (f"jobs?batch={batch['id']}", ROWS),
                        (f"jobs/{job['id']}", f"{STDERR} pre"),
                        ("batches", "[aria-label=Batches]"), ("schedules", "[aria-label=Schedules]"),
                        ("handlers", "[aria-label=Handlers]"), ("submit/report", "[type=submit]")):
        console.go(place)
        console.find(f"#view:not(:has(.pool)) {last}" if place != "pools" else last)
        page = console.find("html")
        assert page.get_property("scrollWidth") <= page.get_property("clientWidth"), place
