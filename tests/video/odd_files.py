"""Small, odd but ordinary files, each made from the first seconds of the reference `alpha`."""

import functools
import io
import struct
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np

from ccdd.demo import footage

SECONDS, FPS = 8, footage.FPS
SIZE_PX = (320, 180)
H264 = {"preset": "veryfast", "crf": "24", "g": "50", "sc_threshold": "0"}
HEVC = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=50"}}
VP9 = {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "b": "400k", "g": "50"}}
MPEG2 = {"codec": "mpeg2video", "options": {"b": "1M", "bf": "2"}}
MJPEG = {"codec": "mjpeg", "options": {"b": "2M"}, "pixels": "yuvj422p"}
FAST_START = {"movflags": "faststart"}
TS_WRAP_S = 2**33 // 90_000


@functools.cache
def pictures():
    return [cv2.resize(rgb, SIZE_PX, interpolation=cv2.INTER_AREA) for rgb in footage.clip(1, SECONDS)]


def encode(
    container,
    *,
    codec="libx264",
    options=H264,
    muxing=None,
    pixels="yuv420p",
    size_px=None,
    numbers=range(SECONDS * FPS),
    every=1,
    start_s=0,
    change=lambda rgb: rgb,
    set_up=lambda stream: None,
    sound_s=0,
):
    """The bytes of a file with the frames of these `numbers`, or of `every` so many at a lower rate."""
    numbers, file = numbers[::every], io.BytesIO()
    with av.open(file, "w", container, options=muxing) as output:
        sound = (
            output.add_stream("mp2" if container in ("asf", "mpegts") else "aac", 32_000) if sound_s else None
        )
        if numbers:
            stream = output.add_stream(codec, Fraction(FPS, every), options=dict(options))
            stream.width, stream.height = size_px or change(pictures()[0]).shape[1::-1]
            stream.pix_fmt, stream.codec_context.thread_count = pixels, 1
            set_up(stream)
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((2, sound_s * 32_000), np.float32), "fltp", "stereo"
            )
            silence.sample_rate, silence.pts = 32_000, 0
            output.mux([*sound.encode(silence), *sound.encode(None)])
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(change(pictures()[number])), "rgb24")
            frame.pts = (round(start_s * FPS) + number) // every
            output.mux(stream.encode(frame))
        if numbers:
            output.mux(stream.encode(None))
    return file.getvalue()


def fast_start(tmp_path):
    """The muxer must read its own file again to move the index to the front."""
    path = tmp_path / "whole.mp4"
    with av.open(io.BytesIO(encode("mp4"))) as source, av.open(path, "w", options=FAST_START) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return path.read_bytes()


def shown_through(matrix, change):
    """An MP4 whose stored pictures are changed so, and whose display matrix undoes that."""
    data = encode("mp4", change=change)
    a, b, c, d = (entry << 16 for entry in matrix)
    start = data.rindex(b"tkhd") + 44
    return data[:start] + struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30) + data[start + 36 :]


def anamorphic(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(16, 9)


def high_dynamic_range(transfer):
    """Ordinary white at 203 nits, as BT.2408 has it."""
    nits = np.linspace(0, 203, 4096)
    if transfer == "smpte2084":
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = 12 * (nits / 1000) ** (1 / 1.2)
        signal = np.where(
            scene <= 1, scene**0.5 / 2, 0.17883277 * np.log(abs(scene - 0.28466892)) + 0.55991073
        )
    table = np.rint(255 * signal).astype(np.uint8)
    widen = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = np.rint(4095 * np.linspace(0, 1, 256) ** 2.4).astype(np.uint16)
    options = HEVC["options"] | {"color_trc": transfer, "color_primaries": "bt2020"}
    return encode(
        "mp4",
        codec="libx265",
        options=options,
        pixels="yuv420p10le",
        change=lambda rgb: table[cv2.transform(light[rgb], widen).clip(0, 4095)],
    )


def with_cover(container):
    """The cover is larger than the video, and comes first."""
    file = io.BytesIO()
    with av.open(io.BytesIO(encode("mp4"))) as source, av.open(file, "w", container) as output:
        cover = output.add_stream("mjpeg")
        cover.width, cover.height, cover.pix_fmt = 600, 600, "yuvj420p"
        cover.disposition = av.stream.Disposition.attached_pic
        stream = output.add_stream_from_template(source.streams.video[0])
        output.mux(cover.encode(av.VideoFrame.from_ndarray(np.zeros((600, 600, 3), np.uint8), "rgb24")))
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    *front, moov = boxes(file.getvalue())
    return b"".join([*front, moov[:8], *sorted(boxes(moov[8:]), key=lambda box: box[4:8] == b"trak")])


def boxes(data):
    while data:
        size = int.from_bytes(data[:4], "big")
        yield data[:size]
        data = data[size:]


def latin1_title():
    data = encode("mp4", set_up=lambda stream: stream.container.metadata.update(title="Cafe d'ete"))
    assert b"Cafe d'ete" in data
    return data.replace(b"Cafe d'ete", "Café d'été".encode("latin-1"))


def joined(container, first=None, second=None, **both):
    half = SECONDS * FPS // 2
    return encode(container, numbers=range(half), **both, **first or {}) + encode(
        container, numbers=range(half, 2 * half), **both, **second or {}
    )


def packet_position(data, number):
    with av.open(io.BytesIO(data)) as container:
        return max(packet.pos or 0 for packet in list(container.demux(video=0))[: number + 1])


def from_packet(data, number):
    return data[packet_position(data, number) + 7 :]


def up_to_packet(data, number):
    return data[: packet_position(data, number)]


def with_hole(data, first=70, stop=90):
    """Zeros, as where a piece of a download is missing."""
    start, end = packet_position(data, first), packet_position(data, stop)
    return data[:start] + bytes(end - start) + data[end:]


@dataclass(frozen=True)
class Odd:
    """A file that shows `alpha` from `start_s` to `end_s`."""

    make: Callable[..., bytes]
    start_s: float = 0
    end_s: float = SECONDS
    complete: bool = True
    tolerance_s: float = 0.2


def made(container, **how):
    return Odd(lambda _: encode(container, **how))


def slow(container, every, **how):
    return Odd(lambda _: encode(container, every=every, **how), tolerance_s=max(0.2, every / FPS))


OPEN_GROUPS = H264 | {"x264-params": "open-gop=1"}
INTERLACED = {"b": "1M", "bf": "2", "flags": "+ildct+ilme"}
UNEVEN = [number for number in range(SECONDS * FPS) if number < 3 * FPS or number % 5 == 4]
COPIES = {
    # Shape and colour.
    "rotated.mp4": Odd(lambda _: shown_through((0, 1, -1, 0), np.rot90)),
    "upside_down.mp4": Odd(lambda _: shown_through((-1, 0, 0, -1), lambda rgb: rgb[::-1, ::-1])),
    "flipped.mp4": Odd(lambda _: shown_through((-1, 0, 0, 1), np.fliplr)),
    "transposed.mp4": Odd(lambda _: shown_through((0, 1, 1, 0), lambda rgb: rgb.swapaxes(0, 1))),
    "anamorphic.mp4": made("mp4", size_px=(180, 180), set_up=anamorphic),
    "odd_size.mp4": made("mp4", size_px=(321, 181), pixels="yuv444p"),
    "grey.mkv": made("matroska", codec="ffv1", options={}, pixels="gray"),
    "pq_10bit.mp4": Odd(lambda _: high_dynamic_range("smpte2084")),
    "hlg_10bit.mp4": Odd(lambda _: high_dynamic_range("arib-std-b67")),
    "interlaced.ts": made("mpegts", codec="mpeg2video", options=INTERLACED),
    # Codecs and containers.
    "no_duration.webm": made("webm", **VP9, muxing={"live": "1"}),
    "av1.mp4": made("mp4", codec="libsvtav1", options={"preset": "12"}),
    "prores.mov": made("mov", codec="prores", options={}, pixels="yuv422p10le"),
    "tape.dv": made("dv", codec="dvvideo", options={}, size_px=(720, 576)),
    "mjpeg.avi": made("avi", **MJPEG),
    "h264_b_frames.avi": made("avi"),
    "mpeg4_open_groups.avi": made("avi", codec="mpeg4", options={"b": "1M", "bf": "2"}),
    "longer_sound.wmv": made("asf", codec="wmv2", options={"b": "1M"}, sound_s=12),
    "flash.flv": made("flv", codec="flv", options={"b": "1M"}),
    "mpeg2.mxf": made("mxf", **MPEG2),
    "h264.mxf": made("mxf"),
    "h264.mpg": made("vob"),
    "fragments.mp4": made("mp4", start_s=600, muxing={"movflags": "frag_keyframe+delay_moov+frag_discont"}),
    "animated.gif": slow("gif", 2, codec="gif", options={}, pixels="rgb8"),
    # Time.
    "variable_rate.mp4": made("mp4", numbers=UNEVEN),
    "one_keyframe.mp4": made("mp4", options=H264 | {"g": "9999"}),
    "no_stamps.h264": made("h264"),
    "no_stamps_open_groups.hevc": made("hevc", **HEVC),
    "edit_list.mp4": Odd(lambda _: encode("mp4", start_s=-1.2), start_s=1.2),
    "late_start.ts": made("mpegts", start_s=50_000),
    "clock_wraps.ts": made("mpegts", start_s=TS_WRAP_S - 4),
    "clock_jumps_back.ts": Odd(lambda _: joined("mpegts", {"start_s": 40})),
    "clock_jumps_on.ts": Odd(lambda _: joined("mpegts", None, {"start_s": 5000})),
    "size_changes.ts": Odd(lambda _: joined("mpegts", None, {"size_px": (256, 144)}, start_s=1)),
    "new_programme_map.ts": Odd(lambda _: joined("mpegts", None, {"muxing": {"mpegts_start_pid": "768"}})),
    "sound_first.mkv": made("matroska", start_s=1.6, sound_s=10),
    "mid_stream.ts": Odd(lambda _: from_packet(encode("mpegts", options=OPEN_GROUPS), 20), start_s=2),
    "mid_stream.h264": Odd(lambda _: from_packet(encode("h264"), 20), start_s=2),
    "two_seconds.mp4": Odd(lambda _: encode("mp4", numbers=range(2 * FPS)), end_s=2),
    "five_a_second.mp4": slow("mp4", 5),
    "one_a_second.mp4": slow("mp4", 25),
    # Streams, tags and names.
    "cover_first.mp4": Odd(lambda _: with_cover("mp4")),
    "latin1_title.mp4": Odd(lambda _: latin1_title()),
    "matroska_inside.jpg": made("matroska"),
    "take:2 été à 100%d.mp4": made("mp4"),
    # Damaged.
    "truncated.mp4": Odd(lambda folder: up_to_packet(fast_start(folder), 150), end_s=6, complete=False),
    "truncated.mkv": Odd(lambda _: up_to_packet(encode("matroska"), 150), end_s=6, complete=False),
    "truncated.flv": Odd(lambda _: up_to_packet(encode("flv"), 150), end_s=6, complete=False),
    "hole.mp4": Odd(lambda _: with_hole(encode("mp4")), complete=False),
    "hole.mkv": Odd(lambda _: with_hole(encode("matroska")), complete=False),
    "hole.flv": Odd(lambda _: with_hole(encode("flv")), complete=False),
    "hole.ts": Odd(lambda _: with_hole(encode("mpegts")), complete=False),
}
UNREADABLE = {
    "sound_only.mp4": (lambda: encode("mp4", numbers=[], sound_s=1), "no video track"),
    "empty.mp4": (bytes, "empty"),
    "error_page.mp4": (lambda: b"<!DOCTYPE html>\n<html><body>Not found</body></html>\n", "not a video"),
    "no_moov.mp4": (
        lambda: b"".join(b for b in boxes(encode("mp4")) if b[4:8] != b"moov"),
        "header is damaged",
    ),
}
