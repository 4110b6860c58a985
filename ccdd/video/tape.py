"""The recent packets of a file or feed: sampled cheaply as they come, and rewound on demand."""

import bisect
import math
from collections.abc import Iterable, Iterator

from ccdd.video.decoder import Decoded, Decoder
from ccdd.video.frame import Frame
from ccdd.video.picture import Picture
from ccdd.video.planner import Planner
from ccdd.video.source import Packet, Source

HISTORY_S = 40.0
HISTORY_BYTES = 512 << 20
# A longer group of pictures is decoded in full, so that its start can be let go.
LONGEST_REWOUND_GOP_S = 15.0
# The frames that sampling passes this soon after a keyframe are kept for a glimpse.
GLIMPSE_S = 0.66
LATEST_STAND_IN_S = 0.5
_TRIM_EVERY_PACKETS = 32


class Tape:
    """One decoder serves both uses, and passes over a group of pictures once sparsely and once in full."""

    def __init__(self, source: Source, packets: Iterable[Packet] | None = None) -> None:
        """`packets` may be a run of the source's packets; by default it is all of them."""
        self.blank_samples = 0
        """How many of the chosen frames gave no picture."""
        self._source = source
        self._incoming = packets
        self._decoder = Decoder(source)
        self._packets: list[Packet] = []
        self._size_bytes = 0
        self._keys: list[Packet] = []
        self._decoded: dict[int, Picture | None] = {}
        self._passed: list[Decoded] = []
        self._glimpse_from_s = -math.inf
        self._sampled_s = -math.inf
        self._ended = False
        self._keys_decode_alone = True
        # The decoder's present run: where it began, whether it skips, and how far it has come.
        self._run_from: Packet | None = None
        self._run_is_dense = False
        self._next_number = 0
        self._shown_s = -math.inf

    @property
    def last_frame(self) -> Frame | None:
        """The one that was last made into a picture."""
        return self._decoder.last_pictured

    def keyframes(self, start_s: float = 0.0) -> Iterator[Picture]:
        """Read the source, and yield the pictures that the planner chooses from `start_s` on."""
        planner = Planner(start_s)
        for packet in self._incoming or self._source.packets():
            self._append(packet)
            yield from filter(None, map(self._sample, planner.push(packet)))
        self._ended = True
        yield from filter(None, map(self._sample, planner.finish()))

    def between(self, start_s: float, end_s: float) -> list[Picture]:
        """Every picture that begins in [start_s, end_s) and can still be decoded, in order."""
        wanted = [packet for packet in self._packets if max(start_s, 0.0) <= packet.time_s < end_s]
        wanted.sort(key=lambda packet: packet.time_s)
        for packet in wanted:
            if packet.number not in self._decoded:
                self._decode(packet, dense=True)
        return [picture for packet in wanted if (picture := self._decoded.get(packet.number))]

    def glimpse(self, picture: Picture) -> list[Picture]:
        """Some of the pictures just after this one: those that cost least, or were decoded anyway."""
        soon = [packet for packet in self._packets if 0 < packet.time_s - picture.time_s <= GLIMPSE_S]
        late = [packet for packet in soon if packet.time_s - picture.time_s > GLIMPSE_S * 2 / 3]
        at_hand = {packet.number for packet, _ in self._passed} | self._decoded.keys()
        if late and not any(packet.number in at_hand for packet in late):
            self._passed, self._glimpse_from_s = [], picture.time_s
            self._reach(min(late, key=lambda packet: packet.time_s))
        for packet, frame in self._passed:
            if packet in soon and not self._decoded.get(packet.number):
                self._decoded[packet.number] = self._decoder.picture(packet, frame)
        found = filter(None, (self._decoded.get(packet.number) for packet in soon))
        return sorted(found, key=lambda picture: picture.time_s)

    def _append(self, packet: Packet) -> None:
        if packet.is_key or not self._packets:
            self._keys.append(packet)
        self._packets.append(packet)
        self._size_bytes += packet.size_bytes
        if packet.number % _TRIM_EVERY_PACKETS == 0:
            self._trim()

    def _sample(self, packet: Packet) -> Picture | None:
        self._passed, self._glimpse_from_s, self._sampled_s = [], self._sampled_s, packet.time_s
        if picture := self._decoded.get(packet.number):
            return picture
        alone = packet.is_key and self._keys_decode_alone and self._decoder.times_lone_keys
        if alone and (picture := self._decode_alone(packet)):
            return picture
        picture = self._reach(packet)
        if self._decoder.skips_all_b_frames and (
            not picture or picture.time_s > packet.time_s + LATEST_STAND_IN_S
        ):
            self._decoder.skips_all_b_frames, self._run_from = False, None
            picture = self._reach(packet)
            # Unless the packets had merely run out, the stream has too few other frames to skip them again.
            self._decoder.skips_all_b_frames = (
                self._packets[-1].time_s < packet.time_s + 1.5 * LATEST_STAND_IN_S
            )
        self.blank_samples += picture is None
        return picture

    def _reach(self, packet: Packet) -> Picture | None:
        key = self._key_before(packet)
        in_rewound_gop = self._run_is_dense and self._can_run_on(packet)
        endless_gop = key is None or packet.time_s - key.time_s > LONGEST_REWOUND_GOP_S
        return self._decode(packet, dense=in_rewound_gop or endless_gop)

    def _decode_alone(self, key: Packet) -> Picture | None:
        self._decoder.reset()
        self._run_from = None
        damaged_before = self._source.damaged_packets
        first = key.number - self._packets[0].number
        packets = self._packets[first : first + 1 + self._decoder.may_split_fields]
        frames = [frame for packet in packets for frame in self._decoder.decode(packet)]
        for packet, frame in frames + self._decoder.drain():
            if packet is key and not frame.is_corrupt:
                picture = self._decoded[key.number] = self._decoder.picture(packet, frame)
                return picture
        self._note_blank(key, damaged_before)
        return None

    def _note_blank(self, key: Packet, damaged_before: int) -> None:
        """A sound key frame without a picture means intra refresh."""
        if (
            key.is_key
            and not (key.data.is_corrupt or key.data.is_discard)
            and self._source.damaged_packets == damaged_before
        ):
            self._keys_decode_alone = False

    def _key_before(self, packet: Packet) -> Packet | None:
        position = bisect.bisect_right(self._keys, packet.time_s, key=lambda key: key.time_s)
        # Intra refresh takes a whole group to complete the picture.
        return self._keys[max(0, position - (1 if self._keys_decode_alone else 2))] if position else None

    def _can_run_on(self, packet: Packet) -> bool:
        """Whether the present run reaches this frame as cheaply as a new one would."""
        if self._run_from is None or self._next_number < self._packets[0].number:
            return False
        key = self._key_before(packet)
        near = key is None or key.number <= self._next_number
        return near and max(self._shown_s, self._run_from.time_s) <= packet.time_s

    def _decode(self, wanted: Packet, *, dense: bool) -> Picture | None:
        """Decode up to this frame. If it is skipped or lost, the next picture stands in."""
        if not self._can_run_on(wanted) or (dense and not self._run_is_dense):
            if (key := self._key_before(wanted)) is None:
                return None
            self._decoder.reset()
            self._run_from, self._next_number, self._shown_s = key, key.number, -math.inf
        self._run_is_dense = dense
        self._decoder.skip_unreferenced(not dense)
        found, damaged_before = None, self._source.damaged_packets
        while found is None and (frames := self._advance()) is not None:
            key = self._run_from
            if (
                frames
                and key
                and self._shown_s < key.time_s < frames[0][0].time_s
                and self._keys_decode_alone
            ):
                self._note_blank(key, damaged_before)
                if not self._keys_decode_alone:
                    self._run_from = None
                    return self._decode(wanted, dense=dense)
            for packet, frame in frames:
                self._shown_s = packet.time_s
                reached = found is None and packet.time_s >= wanted.time_s
                if (dense or reached) and not self._decoded.get(packet.number):
                    self._decoded[packet.number] = self._decoder.picture(packet, frame)
                elif (
                    not dense
                    and 0 < packet.time_s - self._glimpse_from_s <= GLIMPSE_S + LATEST_STAND_IN_S / 2
                ):
                    self._passed.append((packet, frame))
                if reached:
                    found = self._decoded[packet.number]
        if dense and (found or self._ended):
            self._decoded.setdefault(wanted.number, None)
        if dense and found and found.time_s > wanted.time_s:
            self._give_up(wanted.time_s, found.time_s)
        return found

    def _give_up(self, start_s: float, end_s: float) -> None:
        """These frames gave no picture, as before a feed's first key frame. Each would repeat the run."""
        for packet in self._packets:
            if start_s <= packet.time_s < end_s:
                self._decoded.setdefault(packet.number, None)

    def _advance(self) -> list[Decoded] | None:
        """The frames that the next packet releases, or None when there is nothing left to feed."""
        if (key := self._run_from) is None:
            return None
        position = self._next_number - self._packets[0].number
        if position < len(self._packets):
            self._next_number += 1
            frames = self._decoder.decode(self._packets[position])
        elif self._ended:
            self._run_from = None
            frames = self._decoder.drain()
        else:
            return None
        # In an open group, the frames shown before the key frame lean on the group before.
        return [frame for frame in frames if frame[0].time_s >= key.time_s]

    def _trim(self) -> None:
        oldest_s = self._packets[-1].time_s - HISTORY_S
        count = 0
        # The planner's choice may lie some packets back, however slow or large they are.
        for packet in self._packets[: -2 * _TRIM_EVERY_PACKETS]:
            if packet.time_s >= oldest_s and self._size_bytes <= HISTORY_BYTES:
                break
            self._size_bytes -= packet.size_bytes
            self._decoded.pop(packet.number, None)
            count += 1
        del self._packets[:count]
        self._keys = [key for key in self._keys if key.number >= self._packets[0].number]
