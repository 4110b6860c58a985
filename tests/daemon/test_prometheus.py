"""The shipped rules and dashboard, against a real Prometheus that scrapes the real daemon."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import httpx

from ccdd.demo import sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.web import tokens
from tests.daemon.journalling import PATIENCE_S, eventually
from tests.programs import require_program

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus" / "rules.yml"


@contextlib.contextmanager
def scraping(program, target, token, folder):
    """A client of a Prometheus that has the shipped settings, at a quicker pace."""
    settings = (DEPLOY / "prometheus" / "prometheus.yml").read_text().replace("/run/secrets", str(folder))
    (folder / "ccdd_read_token").write_text(f"{token}\n")
    (folder / "prometheus.yml").write_text(settings.replace("15s", "500ms").replace("ccdd:9480", target))
    shutil.copy(RULES, folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    transport = httpx.HTTPTransport(retries=8)
    with (
        subprocess.Popen([program, *options, "--log.level=warn"], cwd=folder) as process,
        httpx.Client(base_url=f"http://{address}", timeout=PATIENCE_S, transport=transport) as client,
    ):
        try:
            eventually(lambda: client.get("/-/ready").is_success)
            yield client
        finally:
            process.kill()


def test_every_alert_has_a_passing_test():
    tests = DEPLOY / "prometheus" / "rules_test.yml"
    subprocess.run([require_program("promtool"), "test", "rules", tests], check=True)
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r"- alertname: (\w+)", tests.read_text()))


def test_every_query_of_the_dashboard_and_the_rules_returns_data(index, broadcast, tmp_path):
    program, promtool = require_program("prometheus"), require_program("promtool")
    port, config = sender.free_udp_port(), tmp_path / "ccdd.toml"
    config.write_text(f"feeds.tv = {{url = 'udp://127.0.0.1:{port}', silence_seconds = {10 * PATIENCE_S}}}")
    panels = json.loads((DEPLOY / "grafana" / "dashboards" / "ccdd.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]

    with DaemonProcess(index, {}, config=config) as daemon:
        (target,) = eventually(lambda: re.findall(r"Listening on http://(\S+)", daemon.log))
        token = tokens.add(daemon.state, "prometheus", ["read"])
        with scraping(program, target, token, tmp_path) as prometheus:

            def values(query):
                answer = prometheus.get("/api/v1/query", params={"query": query}).json()
                return [float(series["value"][1]) for series in answer["data"]["result"]]

            daemon.wait_until_ready()
            sender.send(broadcast, port, speed=10)
            eventually(lambda: values("count_over_time((ccdd_alerts_total > 0)[1m:500ms]) > 2"))
            groups = prometheus.get("/api/v1/rules").json()["data"]["groups"]
            rules = [rule["query"] for group in groups for rule in group["rules"]]
            # A rule selects nothing while all is well, so its thresholds are made to answer 0 or 1.
            queries += [re.sub(r" (==|>|<) ", r" \1 bool ", rule) for rule in rules]
            assert len(rules) == RULES.read_text().count("- alert:")
            assert [query for query in queries if not values(query)] == []
            assert values("ccdd_feed_up") == values("ccdd_alerts_total") == [1]
        headers = {"authorization": f"Bearer {token}"}
        exposed = httpx.get(f"http://{target}/metrics", headers=headers, timeout=PATIENCE_S, trust_env=False)
    subprocess.run([promtool, "check", "metrics"], input=exposed.raise_for_status().content, check=True)
