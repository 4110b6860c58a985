"""A parcel: some seconds of a feed in one file, as undecoded packets and their keyframes' signatures."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from ccdd.airings.record import ClockReading
from ccdd.daemon.relay import Coding
from ccdd.features.signature import Signature
from ccdd.video.source import Packet

FORMAT_VERSION = 1
# A parcel may vanish, be cut short by a power loss, or stem from another version. It is then passed over.
UNREADABLE = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile)
_PACKET = np.dtype([("time_s", "<f8"), ("duration_s", "<f8"), ("is_key", "?"), ("size_bytes", "<u4")])


@dataclass(frozen=True, slots=True)
class Label:
    connection: str
    """Parcels of one connection share their stream time."""
    start_s: float
    end_s: float
    coding: Coding
    reading: ClockReading
    vocabulary: str
    searched_number: int
    """The references up to this number were in the index when these seconds were examined."""


def write(path: Path, label: Label, packets: Sequence[Packet], signatures: Mapping[float, Signature]) -> None:
    rows = [(packet.time_s, packet.duration_s, packet.is_key, packet.size_bytes) for packet in packets]
    arrays: dict[str, NDArray[Any]] = {"packets": np.array(rows, _PACKET), "times": np.array([*signatures])}
    for k, signature in enumerate(signatures.values()):
        arrays |= {
            f"{k}.{field.name}": np.asarray(getattr(signature, field.name)) for field in fields(signature)
        }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"label-{FORMAT_VERSION}", json.dumps(asdict(label)))
        with archive.open("video", "w") as member:
            for packet in packets:
                member.write(memoryview(packet.data))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)


def read_label(path: Path) -> Label:
    with zipfile.ZipFile(path) as archive:
        label = json.loads(archive.read(f"label-{FORMAT_VERSION}"))
    return Label(**label | {"coding": Coding(**label["coding"]), "reading": ClockReading(**label["reading"])})


def read_signatures(path: Path) -> dict[float, Signature]:
    """By their keyframes' times."""
    signatures = {}
    with np.load(path) as archive:
        for k, time_s in enumerate(archive["times"].tolist()):
            values: dict[str, Any] = {field.name: archive[f"{k}.{field.name}"] for field in fields(Signature)}
            values["size_px"] = tuple(values["size_px"].tolist())
            signatures[time_s] = Signature(**values)
    return signatures


def read_packets(path: Path) -> list[Packet]:
    packets = []
    with np.load(path) as archive, archive.zip.open("video") as video:
        for number, (time_s, duration_s, is_key, size_bytes) in enumerate(archive["packets"].tolist()):
            # Decoders read past the end of their data, and only FFmpeg's own buffers are padded for that.
            data: av.Packet[Any] = av.Packet(size_bytes)
            data.update(video.read(size_bytes))
            data.is_keyframe = is_key
            packets.append(Packet(number, time_s, duration_s, is_key, size_bytes, data))
    return packets
