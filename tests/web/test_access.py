import json
import socket

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from typer.testing import CliRunner

from ccdd.cli import app as command
from ccdd.web import access, sessions, tokens
from ccdd.web.app import create_app
from ccdd.web.scopes import declared_scopes
from ccdd.web.server import bind, serving
from tests.daemon.journalling import PATIENCE_S

PROBES = ("/healthz", "/readyz")
GUARDED = ("/v1/feeds", "/v1/alerts", "/v1/alerts/x/evidence", "/v1/events", "/openapi.json", "/metrics")
NEW_FEED = {"name": "new", "url": "udp://127.0.0.1:5000"}


def bearing(secret):
    return {"authorization": f"Bearer {secret}"}


@pytest.fixture
def token(journal):
    """Runs `ccdd token` on the daemon's state folder."""
    return lambda *words: CliRunner().invoke(command, ["token", *words, f"--state={journal.state}"])


def test_a_page_of_another_origin_or_host_name_can_neither_read_nor_change(client, supervisor):
    for headers in (
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"host": "127.0.0.1.rebound.example:9480"},
    ):
        assert {client.get(path, headers=headers).status_code for path in PROBES + GUARDED} == {403}
        assert client.post("/v1/feeds", json=NEW_FEED, headers=headers).status_code == 403
    as_a_form_would = client.post("/v1/feeds", content=str(NEW_FEED), headers={"content-type": "text/plain"})
    assert as_a_form_would.status_code == 422
    assert list(supervisor.roster.feeds) == ["tv"]


def test_a_link_from_elsewhere_opens_only_what_holds_no_data(client):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert client.get("/healthz", headers=link).status_code == 200
    assert {client.get(path, headers=link).status_code for path in GUARDED} == {403}


def test_its_own_pages_and_local_programs_may_ask(client):
    for host in ("localhost:9480", "[::1]:9480", "[::1]", "127.0.0.1"):
        headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
        answer = client.get("/v1/feeds", headers=headers)
        assert answer.status_code == 200
        assert answer.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(("on_loopback", "has_token"), [(False, False), (False, True), (True, True)])
def test_only_the_probes_need_no_token(connect, journal, on_loopback, has_token):
    secret = tokens.add(journal.state, "ada", ["read"]) if has_token else "none"
    client = connect(on_loopback=on_loopback)
    assert [client.get(path).status_code for path in PROBES] == [200, 503]
    hashed = f"Bearer {tokens.hash_of(secret)}"
    for wrong in ("Bearer", hashed, f"Bearer {secret}x", f"Basic {secret}", "Bearer é".encode()):
        assert {client.get(path, headers={"authorization": wrong}).status_code for path in GUARDED} == {401}
    assert client.post("/v1/feeds", json=NEW_FEED).status_code == 401
    right = bearing(secret) | {"host": "monitor.example"}
    assert client.get("/v1/feeds", headers=right).status_code == (200 if has_token else 401)


def test_each_operation_admits_the_scopes_that_its_description_names(client, journal):
    secrets = {scope: tokens.add(journal.state, scope, [scope]) for scope in tokens.SCOPES}
    paths = client.get("/openapi.json", headers=bearing(secrets["read"])).json()["paths"]
    for path, operations in paths.items():
        for method, operation in operations.items():
            admitted = {scope for entry in operation["security"] for scope in entry["token"]}
            if method != "get" and path != "/v1/session":
                assert admitted in ({"admin"}, {"scan", "admin"}), (method, path)
            for scope, secret in secrets.items() if admitted else ():
                with client.stream(method, path, headers=bearing(secret)) as answer:
                    assert (answer.status_code == 403) == (scope not in admitted), (method, path, scope)


def test_every_route_declares_its_scope_and_one_that_does_not_is_closed(supervisor):
    app = create_app(supervisor, on_loopback=True)
    assert [route.path for route in iter_route_contexts(app.routes) if declared_scopes(route) is None] == []
    app.get("/forgotten")(lambda: "secret")
    with bind("127.0.0.1:0") as listener, serving(app, listener):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/forgotten"
        for method in ("GET", "HEAD"):
            assert httpx.request(method, address, timeout=PATIENCE_S, trust_env=False).status_code == 403


@pytest.mark.parametrize(("path", "status"), [(b"/v1/feeds", b"401"), (b"/v1/session", b"408")])
def test_a_body_that_never_comes_is_not_waited_for(connect, monkeypatch, path, status):
    monkeypatch.setattr(access, "BODY_WITHIN_S", 0.1)
    address = connect(on_loopback=False).base_url
    with socket.create_connection((address.host, address.port), PATIENCE_S) as connection:
        connection.sendall(b"POST %b HTTP/1.1\r\nhost: a\r\ncontent-length: 1000\r\n\r\n" % path)
        assert connection.recv(100).startswith(b"HTTP/1.1 " + status)


def test_a_large_body_gets_the_right_refusal_as_a_problem(client, journal):
    large, as_json = bytes(100_000), {"content-type": "application/json"}
    answers = [client.post("/v1/feeds", content=body, headers=as_json) for body in (large, iter([large]))]
    secret = tokens.add(journal.state, "ada", ["read"])
    answers += [
        client.post("/v1/scans", files={"file": large}, headers=sent) for sent in ({}, bearing(secret))
    ]
    assert [answer.json()["status"] for answer in answers] == [413, 413, 401, 403]


def test_the_command_adds_and_removes_tokens_of_a_running_daemon(client, token, journal):
    secret = token("add", "ada", "--scope=scan", "--scope=read").stdout.strip()
    assert not any(secret.encode() in path.read_bytes() for path in journal.state.iterdir() if path.is_file())
    assert json.loads(token("list", "--json").stdout) == {"name": "ada", "scopes": ["read", "scan"]}
    assert client.get("/v1/feeds", headers=bearing(secret)).status_code == 200
    for wrong in (("add", "ada", "--scope=read"), ("add", "a:b", "--scope=read"), ("remove", "bob")):
        assert token(*wrong).exit_code == 2
    assert "nobody is let in" in token("remove", "ada").stderr
    assert {client.get("/v1/feeds", headers=sent).status_code for sent in (bearing(secret), {})} == {401}


def test_a_container_is_given_hashes_in_its_environment(client, token, journal, monkeypatch):
    secrets = [token("add", name, "--scope=admin").stdout.strip() for name in ("ada", "zoë")]
    monkeypatch.setenv(tokens.VARIABLE, token("export").stdout)
    (journal.state / tokens.FILE_NAME).unlink()
    names = [client.get("/v1/session", headers=bearing(secret)).json()["name"] for secret in secrets]
    assert names == ["ada", "zoë"]
    assert client.get("/v1/feeds").status_code == 401


def test_tokens_that_cannot_be_read_close_everything_and_are_not_quoted(client, journal, caplog):
    (journal.state / tokens.FILE_NAME).write_text("hunter2")
    assert client.get("/v1/feeds").status_code == 503
    assert "Entry 1" in caplog.text and "hunter2" not in caplog.text


def test_a_session_ends_by_signing_out_by_age_and_with_its_token(client, journal, monkeypatch):
    secret = tokens.add(journal.state, "ada", ["read"])

    def sign_in():
        cookie = client.post("/v1/session", json={"token": f" {secret}\n"}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and secret not in cookie
        return {"cookie": cookie.partition(";")[0]}

    assert client.post("/v1/session", json={"token": "wrong"}).status_code == 401
    cookie = sign_in()
    assert client.get("/v1/session").json() == {"needs_token": True, "name": "ada", "scopes": ["read"]}
    assert client.post("/v1/feeds", json=NEW_FEED).status_code == 403
    assert client.get("/v1/feeds", headers={"origin": "http://127.0.0.1:1"}).status_code == 403
    client.delete("/v1/session")
    assert client.get("/v1/feeds", headers=cookie).status_code == 401
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "SESSION_S", -1)
        assert client.get("/v1/feeds", headers=sign_in()).status_code == 401
    cookie = sign_in()
    assert client.get("/v1/feeds", headers=cookie).status_code == 200
    tokens.remove(journal.state, "ada")
    tokens.add(journal.state, "ada", ["admin"])
    assert client.get("/v1/feeds", headers=cookie).status_code == 401
