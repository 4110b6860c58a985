"""`ccdd demo`: the real daemon watches a loopback stream, and its alerts are set beside the truth."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccdd.daemon.events import Event
from ccdd.demo import footage, programme, sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.terminal import clock, print_table

SPEED = 3
LAST_ALERT_WITHIN_S = 15.0


def run_demo() -> bool:
    """Returns whether the alerts agree with the truth."""
    with tempfile.TemporaryDirectory(prefix="ccdd-demo-") as scratch:
        index = _index_references(Path(scratch))
        ended = _watch_stream(index, Path(scratch))
    print()
    print_table(("", "Reference", "In the stream", "In the reference", "Score", "Notes"), _rows(ended))
    agree = programme.all_agree(ended)
    verdict = "agree with" if agree else "DO NOT agree with"
    _say(f"\nThe alerts {verdict} the truth to within {programme.TOLERANCE_S} s.")
    return agree


def _index_references(scratch: Path) -> Path:
    _say(f"Indexing sample clips: {', '.join(programme.REFERENCE_SEEDS)}. A first run also compiles kernels.")
    store = create_store(scratch / "index")
    for name in programme.REFERENCE_SEEDS:
        list(add_files(store, [footage.write(scratch / f"{name}.mp4", programme.reference_frames(name))]))
    return store.path


def _watch_stream(index: Path, scratch: Path) -> list[Event]:
    port = sender.free_udp_port()
    url = f"udp://{sender.LOOPBACK}:{port}"
    _say(f"Rendering a {programme.STREAM_S} s stream with a mirrored and an inset copy.")
    stream = footage.write(scratch / "stream.ts", programme.stream_frames())
    _say(f"Starting `ccdd serve INDEX --feed demo={url}`.")
    with DaemonProcess(index, {"demo": url}, _show_event) as daemon:

        def ended() -> list[Event]:
            return [event for event in daemon.events if event["type"] == "copy.ended"]

        address = daemon.wait_until_ready()
        _say(f"Sending the stream at {SPEED} times its speed. Metrics are at {address}/metrics.")
        sender.send(stream, port, speed=SPEED)
        daemon.wait_until(lambda: len(ended()) >= len(programme.AIRINGS), LAST_ALERT_WITHIN_S)
    return ended()


def _show_event(event: Event) -> None:
    _say(f"  {event['time']}  {event['type']:<12}  {event.get('reference', event['feed'])}")


def _rows(ended: Sequence[Event]) -> Iterator[tuple[str, ...]]:
    """Each airing, with its alerts below it; then any alert for something that was not aired."""
    airings = {airing.reference: airing for airing in programme.AIRINGS}
    for name in dict.fromkeys([*airings, *(event["reference"] for event in ended)]):
        if airing := airings.get(name):
            yield "truth", name, *_spans(airing.times_s), "", _notes(airing.mirrored, airing.inset)
        alerts = [event for event in ended if event["reference"] == name]
        for event in alerts:
            corners_x = [x for x, _ in event["placement"]]
            notes = _notes(event["mirrored"], inset=max(corners_x) - min(corners_x) < 0.8)
            yield "alert", name, *_spans(programme.alert_times_s(event)), f"{event['score']:.2f}", notes
        if not alerts:
            yield "alert", "(missed)", "", "", "", ""


def _spans(times_s: Sequence[float]) -> tuple[str, str]:
    return "-".join(map(clock, times_s[:2])), "-".join(map(clock, times_s[2:]))


def _notes(mirrored: bool, inset: bool) -> str:
    return ", ".join(["mirrored"] * mirrored + ["inset"] * inset)


def _say(text: str) -> None:
    print(text, flush=True)
