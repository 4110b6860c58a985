"""Kills workers and the supervisor, restarts senders and cuts off the webhook, then audits the journal.

From the repository's root, on Linux: python -m tests.benchmarks.chaos [--rounds 50] [--seed 1]
"""

import argparse
import contextlib
import itertools
import os
import random
import re
import signal
import tempfile
import threading
import time
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import av

from ccdd.demo import footage, sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from tests.daemon.journalling import coverage_log, eventually, journalled_events, records
from tests.daemon.webhook_receiver import SECRET, WebhookReceiver

FEEDS = ("one", "two")
FILLER_S, ADVERT_S = 8, 20
CYCLE_S = FILLER_S + ADVERT_S
# A gap may be called watched for this long, as the daemon's clock for a frame is an estimate.
CLOCK_TOLERANCE_S = 0.25
# A record belongs to the airing that it places within this much.
AIRING_TOLERANCE_S = 2.0


class Channel:
    """Airs the advert on a fixed schedule. A restarted sender rejoins it with new time stamps."""

    def __init__(self, cycle, zero_utc):
        self.port, self.zero_utc = sender.free_udp_port(), zero_utc
        self._cycle = cycle
        self.start()

    def start(self):
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def airing_utc(self, number):
        return self.zero_utc + number * CYCLE_S + FILLER_S

    def _send(self):
        url = f"udp://{sender.LOOPBACK}:{self.port}?pkt_size={sender.DATAGRAM_BYTES}&localaddr={sender.LOOPBACK}"
        with av.open(str(self._cycle)) as recording, av.open(url, "w", format="mpegts") as output:
            stream = output.add_stream_from_template(recording.streams.video[0])
            frames = [(bytes(one), one.is_keyframe) for one in recording.demux(video=0) if one.size]
            first = int((time.time() - self.zero_utc) * footage.FPS) + 1
            for number in itertools.count(first):
                if self._stopped.wait(max(self.zero_utc + number / footage.FPS - time.time(), 0)):
                    return
                data, is_keyframe = frames[number % len(frames)]
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, Fraction(1, footage.FPS)
                packet.pts = packet.dts = number - first
                packet.is_keyframe = is_keyframe
                output.mux(packet)


class Trial:
    def __init__(self, folder, receiver, chance):
        self.state, self.receiver = folder / "state", receiver
        self.gaps = []
        """Feed, start and end of each time in which nothing can have been watched."""
        self.printed, self.left_behind = [], []
        self._chance, self._config = chance, folder / "ccdd.toml"
        self._index, cycle = prepare(folder)
        now_utc = time.time()
        self.channels = {feed: Channel(cycle, now_utc - 11 * place) for place, feed in enumerate(FEEDS)}
        self._config.write_text(f'[webhooks.billing]\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n')
        self._start_daemon()

    def await_watching(self):
        now_utc = time.time()
        for feed in FEEDS:
            eventually(lambda feed=feed: time.sleep(0.3) or self.watched_s(feed, now_utc, time.time()) > 0)

    def watched_s(self, feed, from_utc, to_utc):
        log = coverage_log(self.state, feed=feed, from_utc=from_utc, to_utc=to_utc)
        return sum(row.end_utc - row.start_utc for row in log if row.watched)

    def kill_worker(self):
        feed = self._chance.choice(FEEDS)

        def workers():
            return re.findall(rf"'{feed}' has worker (\d+)", self.daemon.log)

        before = workers()
        os.kill(int(before[-1]), signal.SIGKILL)
        killed_utc = time.time()
        eventually(lambda: workers() != before)
        self.gaps.append((feed, killed_utc, time.time()))

    def kill_supervisor(self):
        killed_utc = self.end_daemon(signal.SIGKILL)
        time.sleep(self._chance.uniform(0, 2))
        self.gaps += [(feed, killed_utc, time.time()) for feed in FEEDS]
        self._start_daemon()

    def restart_sender(self):
        feed = self._chance.choice(FEEDS)
        self.channels[feed].stop()
        stopped_utc = time.time()
        time.sleep(self._chance.uniform(1, 10))
        self.gaps.append((feed, stopped_utc, time.time()))
        self.channels[feed].start()

    def end_daemon(self, signal_number):
        pid = self.daemon.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        assert len(children) >= len(FEEDS)
        os.kill(pid, signal_number)
        ended_utc = time.time()
        self.daemon.process.wait()
        self.daemon.stop()
        time.sleep(1)
        self.left_behind += filter(is_running, children)
        return ended_utc

    def _start_daemon(self):
        urls = {feed: f"udp://{sender.LOOPBACK}:{channel.port}" for feed, channel in self.channels.items()}
        self.daemon = DaemonProcess(
            self._index, urls, self.printed.append, state=self.state, config=self._config
        )
        self.daemon.wait_until_ready()


def prepare(folder):
    store = create_store(folder / "index")
    list(add_files(store, [footage.write(folder / "advert.mp4", footage.clip(1, ADVERT_S))]))
    frames = itertools.chain(footage.clip(50, FILLER_S), footage.clip(1, ADVERT_S))
    options = {"preset": "veryfast", "g": str(2 * footage.FPS), "bf": "0"}
    return store.path, footage.write(folder / "cycle.ts", frames, options=options)


def is_running(pid):
    with contextlib.suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False


def play(trial, rounds, chance):
    faults = [trial.kill_worker, trial.kill_supervisor, trial.restart_sender]
    done = Counter()
    for number in range(1, rounds + 1):
        trial.await_watching()
        # An outage refuses or hangs up, and lasts through the round's other fault.
        trial.receiver.status = chance.choice([200, 200, 200, 503, None])
        time.sleep(chance.uniform(0, 8))
        fault = chance.choice(faults)
        names = [fault.__name__, *["webhook_outage"] * (trial.receiver.status != 200)]
        print(f"Round {number}: {', '.join(names)}", flush=True)
        done.update(names)
        fault()
    trial.await_watching()
    trial.receiver.status = 200
    backlog = {event["id"] for event in journalled_events(trial.state)}
    eventually(lambda: backlog <= set(trial.receiver.accepted_ids))
    trial.end_daemon(signal.SIGTERM)
    return done


def audit_events(trial):
    journal, accepted = journalled_events(trial.state), trial.receiver.accepted
    ids_by_happening = defaultdict(set)
    for event in journal + trial.receiver.offered + trial.printed:
        which = (
            (event["alert"], event.get("revision")) if "alert" in event else (event["feed"], event["time"])
        )
        ids_by_happening[event["type"], which].add(event["id"])
    started = {event["alert"] for event in journal if event["type"] == "copy.started"}
    closed = {event["alert"] for event in journal if event["type"] in ("copy.ended", "copy.withdrawn")}
    print(
        f"{len(journal)} events journalled, {len(accepted)} accepted in {len(trial.receiver.offered)} tries"
    )
    return {
        "events that the webhook never got": [event for event in journal if event not in accepted],
        "events that were never printed": [event for event in journal if event not in trial.printed],
        "events heard but not journalled": [
            event for event in accepted + trial.printed if event not in journal
        ],
        "events under two ids": [ids for ids in ids_by_happening.values() if len(ids) > 1],
        "alerts without a start or a close": list(started ^ closed),
    }


def audit_gaps(trial):
    claimed_s = {gap: trial.watched_s(*gap) for gap in trial.gaps}
    print(f"{len(claimed_s)} gaps, of which at most {max(claimed_s.values()):.3f} s is called watched")
    return {
        "gaps that the coverage log lacks": [gap for gap in claimed_s.items() if gap[1] > CLOCK_TOLERANCE_S],
        "processes left behind": trial.left_behind,
    }


def audit_airings(trial):
    found, false, missed = Counter(), [], []
    for alert in (kept := records(trial.state)):
        channel, due_utc = trial.channels[alert.feed], alert.airing.start_utc - alert.airing.reference_start
        number = round((due_utc - channel.airing_utc(0)) / CYCLE_S)
        found[alert.feed, number] += 1
        if abs(due_utc - channel.airing_utc(number)) > AIRING_TOLERANCE_S:
            false.append(alert)
    for feed, channel in trial.channels.items():
        for number in range(int((time.time() - channel.zero_utc) / CYCLE_S)):
            start_utc = channel.airing_utc(number)
            if (
                not found[feed, number]
                and trial.watched_s(feed, start_utc, start_utc + ADVERT_S) > ADVERT_S / 2
            ):
                missed.append((feed, start_utc))
    print(f"{len(kept)} records, {sum(alert.revision > 1 for alert in kept)} of them joined across a fault")
    return {
        "airings with two records": [airing for airing, count in found.items() if count > 1],
        "records of no airing": false,
        "airings mostly watched but not recorded": missed,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the journal")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory(prefix="ccdd-chaos-") as scratch, WebhookReceiver() as receiver:
        trial = Trial(options.keep or Path(scratch), receiver, chance)
        try:
            print(dict(play(trial, options.rounds, chance)))
        finally:
            trial.daemon.stop()
            for channel in trial.channels.values():
                channel.stop()
        findings = audit_events(trial) | audit_gaps(trial) | audit_airings(trial)
    for check, faults in findings.items():
        print(f"{len(faults):4}  {check}", *faults[:5], sep="\n      ")
    return int(any(findings.values()))


if __name__ == "__main__":
    raise SystemExit(main())
