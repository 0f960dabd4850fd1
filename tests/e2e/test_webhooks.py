"""HTTP delivery, through REST. test_handler_pages.py checks its signatures."""

import base64
import json
import queue
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest
from harness import PATIENCE, table

NO_PROXY = dict.fromkeys(["no_proxy", "NO_PROXY"], "")


class Answerer(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body, time=time.monotonic(),
            peer=self.client_address))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        if answer == "never":
            self.server.events.put("asked")
            self.rfile.read()
            return self.server.events.put("closed")
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        text = b"ok" if status == 200 else f"{self.path} {self.headers}".encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_PUT = do_GET = answer


@pytest.fixture
def endpoint():
    """Starts endpoints that give these answers and then 200. An error's body repeats the request."""
    servers = []

    def start(*answers, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Answerer)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answers, server.requests, server.events = list(answers), [], queue.Queue()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_503_503_200_gets_exactly_three_requests_with_one_webhook_id(weir, endpoint):
    hook = endpoint(503, 503, 200)
    server = weir(table("handlers.h", url=hook.url, backoff="1ms"))
    job = server.client.run("h", {"order": 17})
    assert (job["state"], job["attempt"], job["result"]) == ("succeeded", 3, "ok")
    assert [each["error"] and each["error"]["kind"] for each in job["attempts"]] == ["http", "http", None]
    assert server.stop() == 0
    assert [request.headers["webhook-id"] for request in hook.requests] == [job["id"]] * 3
    assert len({request.peer for request in hook.requests}) == 1


@pytest.mark.parametrize("status", [302, 404])
def test_another_status_fails_the_job_at_once(weir, endpoint, status):
    hook = endpoint((status, {"Location": "/other"}))
    job = weir(table("handlers.h", url=hook.url)).client.run("h")
    assert (job["state"], job["error"]["kind"], len(hook.requests)) == ("failed", "http", 1)
    assert str(status) in job["error"]["message"]


def test_a_callback_is_delivered_and_retried_like_any_job(weir, endpoint):
    hook = endpoint(503)
    client = weir(table("handlers.h", url=hook.url, backoff="1ms", secret_env="KEY"),
                  env={"KEY": "whsec_AAAA"}).client
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    job = client.run("echo", 1, on_finish="h", headers={"traceparent": trace})
    callback = client.finished(client.jobs(handler="h")[0])
    assert [json.loads(request.body) for request in hook.requests] == [job] * 2
    for request in hook.requests:
        assert (request.headers["webhook-id"], request.headers["traceparent"]) == (callback["id"], trace)
        assert request.headers["webhook-signature"].startswith("v1,")


def test_a_retry_waits_for_retry_after(weir, endpoint):
    hook = endpoint((429, {"Retry-After": 1}))
    assert weir(table("handlers.h", url=hook.url, backoff="1ms", max_backoff="1ms")).client.run("h")["result"]
    assert hook.requests[1].time - hook.requests[0].time >= 1


def test_the_request_carries_the_payload_the_trace_and_the_configured_headers(weir, endpoint):
    hook = endpoint()
    headers = {"X-Empty": "", "content-type": "application/x-own"}
    client = weir(table("handlers.post", url=hook.url + "/a?b=c")
                  + table("handlers.get", url=hook.url, method="get")
                  + table("handlers.put", url=hook.url, method="PUT", headers=headers)).client
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    client.post("/v1/jobs", '{"handler":"post","payload":{"b": 1.10, "a": 2}}', {"traceparent": trace},
                wait=f"{PATIENCE}s").expect(200)
    for handler in ("post", "put", "get"):
        client.run(handler, "x" * 2_000_000)
    traced, large, put, get = hook.requests
    assert (traced.method, traced.path, traced.body) == ("POST", "/a?b=c", b'{"b":1.10,"a":2}')
    assert (traced.headers["traceparent"], traced.headers["Content-Type"]) == (trace, "application/json")
    assert abs(int(traced.headers["webhook-timestamp"]) - time.time()) < 2 * PATIENCE
    assert len(large.body) == 2_000_002
    assert not any(name in large.headers for name in ("traceparent", "webhook-signature", "Expect"))
    assert (put.method, put.headers["X-Empty"]) == ("PUT", "")
    assert put.headers.get_all("Content-Type") == ["application/x-own"]
    assert (get.method, get.body) == ("GET", b"")


def test_a_cancel_and_a_timeout_close_the_connection(weir, endpoint):
    hook = endpoint("never", "never")
    client = weir(table("handlers.h", url=hook.url, timeout="1h", max_attempts=1)).client
    job = client.accept("h")
    assert hook.events.get(timeout=PATIENCE) == "asked"
    client.cancel(job).expect(200)
    assert hook.events.get(timeout=PATIENCE) == "closed"
    assert client.finished(job)["state"] == "cancelled"
    assert client.run("h", timeout="50ms")["error"]["kind"] == "timeout"


def test_the_certificate_and_the_host_name_are_verified(weir, endpoint, tmp_path):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=hook", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", "key.pem", "-out", "cert.pem"], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    hook = endpoint(tls=tls)
    other_name = hook.url.replace("127.0.0.1", "localhost")
    client = weir(table("handlers.trusted", url=hook.url, ca_file="cert.pem")
                  + table("handlers.unknown", url=hook.url, max_attempts=1)
                  + table("handlers.misnamed", url=other_name, ca_file="cert.pem", max_attempts=1)).client
    assert "self-signed" in client.run("unknown")["error"]["message"]
    assert "host name" in client.run("misnamed")["error"]["message"]
    assert hook.requests == []
    assert client.run("trusted")["result"] == "ok"


def test_the_proxy_variables_apply_except_to_loopback(weir, endpoint):
    proxy, hook = endpoint(), endpoint()
    # Not loopback by Weir's rule, though libcurl would keep it on this machine without the proxy too.
    far = f"http://far.localhost:{hook.server_port}/a"
    client = weir(table("handlers.near", url=hook.url) + table("handlers.far", url=far),
                  env={"http_proxy": proxy.url, **NO_PROXY}).client
    assert [client.run(handler)["result"] for handler in ("near", "far")] == ["ok", "ok"]
    assert [[request.path for request in each.requests] for each in (hook, proxy)] == [["/"], [far]]


def test_no_secret_reaches_a_log_an_error_or_the_list_of_handlers(weir, endpoint):
    hook = endpoint(400)
    url = hook.url.replace("//", "//user:hunter2@") + "/hunter2?key=hunter2"
    keys = {"headers": {"X-Key": "hunter2"}, "secret_env": "KEY", "max_attempts": 1}
    server = weir(table("handlers.refused", url=url, **keys)
                  + table("handlers.broken", url=url.replace("http:", "https:"), timeout="1s", **keys),
                  env={"KEY": "whsec_hunter2A", "WEIR_LOG_LEVEL": "debug"})
    assert [server.client.run(handler)["state"] for handler in ("refused", "broken")] == ["failed"] * 2
    shown = server.client.get("/v1/jobs", full="true").text + server.client.get("/v1/handlers").text
    assert server.stop() == 0
    assert hook.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"user:hunter2").decode()
    assert "hunter2" not in shown + server.log.text


@pytest.mark.store("sqlite")
def test_many_handlers_keep_only_the_latest_connections(weir, endpoint):
    hook = endpoint()
    server = weir("".join(table(f"handlers.h{number}", url=hook.url) for number in range(300)))
    client = server.connect(validate=False)
    for number in [*range(300), 299, 0]:
        assert client.run(f"h{number}")["state"] == "succeeded"
    to_hook = [each for each in psutil.Process(server.pid).connections()
               if each.raddr and each.raddr.port == hook.server_port]
    assert len(to_hook) == 256
    assert hook.requests[300].peer == hook.requests[299].peer
