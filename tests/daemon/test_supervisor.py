import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from ccdd.daemon.config import Config, Feed
from ccdd.daemon.settings import Settings
from ccdd.daemon.supervisor import Supervisor
from ccdd.demo import sender
from tests.daemon.journalling import coverage_log, eventually


def test_a_full_disk_fails_readiness_and_counts_as_unwatched(index, journal, monkeypatch):
    room = SimpleNamespace(free=10**12)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)
    feed = Feed("tv", f"udp://127.0.0.1:{sender.free_udp_port()}")
    supervisor = Supervisor(Settings(Config(index, (feed,), journal.state)), journal, warm_up=str)
    left_behind = journal.state / "recent" / "removed-feed"
    left_behind.mkdir(parents=True)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(supervisor.run, stop)
        try:
            for room.free, trouble in [(10**12, None), (0, "disk full"), (10**12, None)]:
                eventually(lambda: supervisor.why_not_ready == trouble)  # noqa: B023
                assert supervisor.is_healthy
        finally:
            stop.set()
        running.result()
    assert [row.watched for row in coverage_log(journal.state) if row.state == "disk full"] == [False]
    assert not left_behind.exists()
