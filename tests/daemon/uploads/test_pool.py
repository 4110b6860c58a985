import contextlib
import os
from pathlib import Path

import pytest

from ccdd.daemon.uploads import pool as pools
from ccdd.daemon.uploads.pool import TaskStoppedError, WarmPool, WorkerLostError
from ccdd.errors import UnusableIndexError
from tests.daemon.journalling import PATIENCE_S, eventually
from tests.daemon.uploads import mishaps


@pytest.fixture
def pool(index):
    with contextlib.closing(WarmPool(index, 2, niceness=1)) as pool:
        yield pool


def run(pool, work):
    return pool.submit(work).result(PATIENCE_S)


def is_alive(process_id):
    return Path(f"/proc/{process_id}").exists()


def test_one_worker_serves_tasks_that_come_in_turn_and_gives_way(pool):
    first = run(pool, mishaps.process_id)
    with pytest.raises(UnusableIndexError):
        run(pool, mishaps.lose_the_index)
    assert {run(pool, mishaps.process_id) for _ in range(20)} == {first}
    assert run(pool, mishaps.niceness) == min(os.nice(0) + 1, 19)


def test_a_decoder_that_hangs_fails_alone(pool, monkeypatch):
    first = run(pool, mishaps.process_id)
    monkeypatch.setattr(pool, "_patience_s", 1)
    with pytest.raises(WorkerLostError, match="hung") as lost:
        run(pool, mishaps.hang_in_the_decoder)
    assert not lost.value.has_crashed and not is_alive(first)
    monkeypatch.undo()
    assert run(pool, mishaps.process_id) != first


def test_an_idle_worker_ends(pool, monkeypatch):
    monkeypatch.setattr(pools, "IDLE_S", 0.05)
    first = run(pool, mishaps.process_id)
    eventually(lambda: not is_alive(first))
    assert run(pool, mishaps.process_id) != first


def test_closing_stops_what_runs_and_what_waits(pool):
    first = run(pool, mishaps.process_id)
    tasks = [pool.submit(mishaps.toil_for_ever) for _ in range(3)]
    assert pool.submit_if_idle(mishaps.process_id, within_s=1) is None
    pool.close()
    for task in (*tasks, pool.submit(mishaps.process_id)):
        assert isinstance(task.exception(0), TaskStoppedError)
    assert not is_alive(first)
