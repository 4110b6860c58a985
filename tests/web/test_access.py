from dataclasses import replace

import pytest

TOKEN = "a-token-of-some-length"
PROBES = ("/healthz", "/readyz", "/metrics")
GUARDED = ("/v1/feeds", "/v1/alerts", "/v1/alerts/x/evidence", "/v1/events", "/openapi.json", "/metrics/x")
NEW_FEED = {"name": "new", "url": "udp://127.0.0.1:5000"}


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


def test_its_own_pages_and_local_programs_may_ask(client):
    for host in ("localhost:9480", "[::1]:9480", "[::1]", "127.0.0.1"):
        headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
        assert client.get("/v1/feeds", headers=headers).status_code == 200


@pytest.mark.parametrize(("on_loopback", "token"), [(False, None), (False, TOKEN), (True, TOKEN)])
def test_only_probes_and_metrics_need_no_token(connect, supervisor, on_loopback, token):
    supervisor.settings = replace(supervisor.settings, token=token)
    client = connect(on_loopback=on_loopback)
    assert [client.get(path).status_code for path in PROBES] == [200, 503, 200]
    for wrong in ("Bearer", "Bearer None", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()):
        assert {client.get(path, headers={"authorization": wrong}).status_code for path in GUARDED} == {401}
    assert client.post("/v1/feeds", json=NEW_FEED).status_code == 401
    right = {"authorization": f"Bearer {TOKEN}", "host": "monitor.example"}
    assert client.get("/v1/feeds", headers=right).status_code == (200 if token else 401)
