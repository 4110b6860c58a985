"""What sets one container format apart from another, by FFmpeg's names for them."""

import functools

import av

# These demuxers open whatever other files or addresses their input names.
_INDIRECT_FORMATS = {"concat", "hls", "dash", "imf", "sdp", "rtp", "rtsp", "sap", "image2", "vobsub"}
# FFmpeg would render these kinds of text as video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
MP4, MATROSKA = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"
BARE_FORMATS = {"h264", "hevc"}
END_STATING_FORMATS = {MATROSKA, "flv", "asf"}
# These have an index of their key frames, and one clock throughout.
SEEKABLE_FORMATS = {MP4, MATROSKA}
REMAPPED_FORMATS = {"mpegts", "rtp", "hls"}


@functools.cache
def media_formats() -> str:
    # Some demuxers answer to several names, joined by commas.
    names = {name for names in av.formats_available for name in names.split(",")}
    return ",".join(sorted(names - _INDIRECT_FORMATS - _TEXT_FORMATS))


def stamps_follow_decoding(format_name: str, context: av.VideoCodecContext) -> bool:
    """Whether the container may not know in which order the frames are shown."""
    if context.name in BARE_FORMATS:
        return format_name in {"avi", "asf", "mxf", "mpeg", *BARE_FORMATS}
    return format_name in {"avi", "asf"} and context.has_b_frames
