"""`ccdd serve` as a process, with real encoded video on loopback."""

import re
import signal
import socket
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from ccdd.cli import app
from ccdd.daemon.journal.writer import Journal
from ccdd.demo import sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.index.store import create_store
from tests.daemon.journalling import PATIENCE_S, coverage_log, eventually, journalled_events, records
from tests.daemon.webhook_receiver import SECRET, WebhookReceiver

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def await_events(daemon, event_type, count=1, feed="tv"):
    def found():
        return [event for event in daemon.events if (event["type"], event["feed"]) == (event_type, feed)]

    assert daemon.wait_until(lambda: len(found()) >= count, PATIENCE_S), (daemon.events, daemon.log)
    return found()


def get(url):
    return httpx.get(url, timeout=PATIENCE_S, trust_env=False)


def scrape(address):
    families = text_string_to_metric_families(get(f"{address}/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def worker_pids(daemon):
    return [int(pid) for pid in re.findall(r"has worker (\d+)", daemon.log)]


def command_line(pid):
    """Empty once the process has exited."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def test_a_udp_feed_from_first_packet_through_silence_to_sigterm(index, broadcast):
    port = sender.free_udp_port()
    with DaemonProcess(index, {"tv": f"udp://127.0.0.1:{port}"}) as daemon:
        address = daemon.wait_until_ready()
        assert get(f"{address}/readyz").status_code == get(f"{address}/healthz").status_code == 200
        before = scrape(address)
        assert (
            before["ccdd_feed_up"] == before["ccdd_feed_keyframes_total"] == before["ccdd_alerts_total"] == 0
        )

        # The sender begins between key frames, runs fast, and falls silent inside the copy.
        sender.send(broadcast, port, speed=10, start_s=0.6)
        (ended,) = await_events(daemon, "copy.ended")
        (started,) = await_events(daemon, "copy.started")
        assert (started["reference"], started["alert"]) == ("beta", ended["alert"])
        assert (ended["reference"], ended["mirrored"], ended["interrupted"]) == ("beta", True, True)
        assert (ended["reference_start"], ended["reference_end"]) == pytest.approx((0, 7), abs=0.3)
        assert ended["query_start"] == pytest.approx(2.4, abs=0.3)
        assert 0.5 < ended["score"] <= 1
        assert get(address + ended["evidence"]).content.startswith(b"\xff\xd8")
        assert datetime.fromisoformat(ended["time"]).tzinfo == UTC
        assert daemon.wait_until(lambda: daemon.events[-1]["type"] == "feed.down", PATIENCE_S)
        after = scrape(address)
        assert after["ccdd_feed_keyframes_total"] >= 4
        assert after["ccdd_feed_video_seconds_total"] == pytest.approx(9.4, abs=0.3)
        assert (after["ccdd_alerts_total"], after["ccdd_alerts_open"], after["ccdd_feed_up"]) == (1, 0, 0)
        assert get(f"{address}/readyz").status_code == 200

        # The sender comes back, and the daemon is stopped inside the copy.
        sender.send(broadcast, port, speed=10)
        again = await_events(daemon, "copy.started", 2)[1]
        assert daemon.stop() == 0
        assert await_events(daemon, "copy.ended", 2)[1]["alert"] == again["alert"] != started["alert"]
        assert len(await_events(daemon, "feed.up")) == 2
        assert len({event["id"] for event in daemon.events}) == len(daemon.events)
        assert "Traceback" not in daemon.log


@on_linux
def test_feeds_change_under_a_running_airing_and_a_crash_loses_nothing(
    index, broadcast, tmp_path, monkeypatch
):
    port, state, config = sender.free_udp_port(), tmp_path / "state", tmp_path / "ccdd.toml"
    monkeypatch.setenv("PASSWORD", "hunter2")
    with WebhookReceiver() as receiver, socket.socket() as refusing:
        receiver.status = 503
        refusing.bind(("127.0.0.1", 0))
        dead_url = f"http://me:${{PASSWORD}}@127.0.0.1:{refusing.getsockname()[1]}/hunter2.ts?token=hunter2"
        settings = f"""
            [webhooks.billing]
            url = "{receiver.url}"
            secret = "{SECRET}"
            [feeds.tv]
            url = "udp://127.0.0.1:{port}"
            silence_seconds = {10 * PATIENCE_S}
        """
        config.write_text(f"{settings}[feeds.dead]\nurl = '{dead_url}'")
        with DaemonProcess(index, {}, state=state, config=config) as first:
            address = first.wait_until_ready()
            sender.send(broadcast, port, speed=10)
            (started,) = await_events(first, "copy.started")
            assert await_events(first, "feed.down", feed="dead")[0]["reason"] == "Connection refused"
            shown = [get(f"{address}{path}").text for path in ("/metrics", "/v1/feeds")]
            shown += map(command_line, worker_pids(first))
            assert len(shown) == 4 and all(shown)

            config.write_text(f"{settings}ulr = 1")
            first.process.send_signal(signal.SIGHUP)
            eventually(lambda: scrape(address)["ccdd_config_last_reload_successful"] == 0)
            config.write_text(settings)
            first.process.send_signal(signal.SIGHUP)
            eventually(lambda: 'feed="dead"' not in get(f"{address}/metrics").text)
            added = {"name": "new", "url": f"udp://127.0.0.1:{sender.free_udp_port()}"}
            assert httpx.post(
                f"{address}/v1/feeds", json=added, timeout=PATIENCE_S, trust_env=False
            ).is_success
            eventually(lambda: "'new' has worker" in first.log and "line 8, key 'feeds.tv.ulr'" in first.log)
            assert first.log.count("'tv' has worker") == 1
            assert [alert["status"] for alert in get(f"{address}/v1/alerts").json()["alerts"]] == ["open"]

            first.process.kill()
            eventually(lambda: not any(map(command_line, worker_pids(first))))
        killed_utc = time.time()

        receiver.status = 200
        with DaemonProcess(index, {}, state=state, config=config) as second:
            (ended,) = await_events(second, "copy.ended")
            eventually(lambda: "'new' has worker" in second.log and ended in receiver.accepted)
            assert second.stop() == 0
    assert (ended["alert"], ended["interrupted"]) == (started["alert"], True)
    assert [alert.id for alert in records(state)] == [ended["alert"]]
    assert receiver.accepted == journalled_events(state)[: len(receiver.accepted)]
    (gap,) = coverage_log(state, feed="tv", from_utc=killed_utc, to_utc=killed_utc + 0.01)
    assert gap.state == "daemon not running"
    assert "hunter2" not in repr([shown, first.log, second.log, receiver.accepted, coverage_log(state)])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["{empty}/missing"], "no index at"),
        (["{empty}"], "is empty"),
        (["{index}", "--feed", "tv", "rtsp://me:hunter2@127.0.0.1/live"], "NAME=URL"),
        (["{index}", "--config", "{empty}/missing"], "No such file"),
        (["{index}", "--listen", "127.0.0.1:{busy_port}"], "already in use"),
        (["{index}", "--state", "{empty}/taken"], "in use by another daemon"),
        (["{index}", "--state", "{empty}/data.mdb"], "Cannot use the journal"),
    ],
)
def test_a_wrong_call_ends_with_a_message_and_status_2(index, tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    create_store(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as busy, Journal(tmp_path / "taken"):
        values = {"index": index, "empty": tmp_path, "busy_port": busy.getsockname()[1]}
        result = CliRunner().invoke(app, ["serve", *(part.format(**values) for part in arguments)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr and "hunter2" not in result.stderr
