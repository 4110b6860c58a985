import httpx
import pytest

from ccdd.daemon import supervisor as supervising
from ccdd.daemon.config import Config, ConfigError, Feed
from ccdd.web.app import create_app
from ccdd.web.server import bind, serving


@pytest.fixture
def client(index):
    """A client of a daemon that has not begun its loop."""
    config = Config(index, (Feed("tv", "udp://127.0.0.1:5000"),))
    app = create_app(supervising.Supervisor(config, publish=print, warm_up=print))
    with bind("127.0.0.1:0") as listener, serving(app, listener):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            yield client


def test_a_starting_daemon_is_healthy_but_not_ready(client):
    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_a_stalled_loop_is_unhealthy(client, monkeypatch):
    monkeypatch.setattr(supervising, "STALLED_AFTER_S", 0)
    assert client.get("/healthz").status_code == 503


def test_a_feed_has_its_series_before_it_is_up(client):
    response = client.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain")
    assert {"ccdd_ready 0.0", 'ccdd_feed_up{feed="tv"} 0.0'} <= set(response.text.splitlines())


@pytest.mark.parametrize(
    "address", ["9480", ":9480", "127.0.0.1", "127.0.0.1:http", "127.0.0.1:70000", "::1:80"]
)
def test_a_bad_address_is_explained(address):
    with pytest.raises(ConfigError, match="is not HOST:PORT"):
        bind(address)
