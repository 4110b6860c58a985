import pytest

from ccdd.daemon import supervisor as supervising
from ccdd.daemon.config import ConfigError
from ccdd.web.server import bind


def test_a_starting_daemon_is_healthy_but_not_ready(client):
    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_a_stalled_loop_is_unhealthy(client, monkeypatch):
    monkeypatch.setattr(supervising, "STALLED_AFTER_S", 0)
    assert client.get("/healthz").status_code == 503


def test_metrics_describe_the_daemon_and_the_index(client):
    response = client.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain")
    assert {"ccdd_ready 0.0", "ccdd_index_references 3.0"} <= set(response.text.splitlines())


@pytest.mark.parametrize(
    "address", ["9480", ":9480", "127.0.0.1", "127.0.0.1:http", "127.0.0.1:70000", "::1:80"]
)
def test_a_bad_address_is_explained(address):
    with pytest.raises(ConfigError, match="is not HOST:PORT"):
        bind(address)
