import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from ccdd.demo import footage
from ccdd.video.photo import UnreadablePhotoError, is_photo, read_photo, to_grey
from ccdd.video.picture import resize


@pytest.fixture(scope="module")
def rgb():
    return next(footage.clip(1, 1))


def difference(photo, rgb):
    return np.abs(photo.astype(int) - resize(rgb, (480, 270))).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.png", "RGB"), ("a.png", "RGBA"), ("a.webp", "RGB")],
)
def test_every_format_gives_the_same_colours(tmp_path, rgb, name, mode):
    Image.fromarray(rgb).convert(mode).save(tmp_path / name, quality=95)
    assert is_photo(tmp_path / name)
    assert difference(read_photo(tmp_path / name), rgb) < 5
    assert difference(read_photo((tmp_path / name).read_bytes()), rgb) < 5


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_orientation_is_applied(tmp_path, rgb, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(tmp_path / name, exif=exif, quality=95)
    assert difference(read_photo(tmp_path / name), rgb) < 5


def test_sixteen_bits_are_scaled(tmp_path, rgb):
    Image.fromarray(to_grey(rgb).astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert difference(to_grey(read_photo(tmp_path / "a.png")), to_grey(rgb)) == 0


def test_what_is_transparent_is_white(tmp_path, rgb):
    Image.fromarray(np.dstack([rgb, np.zeros(rgb.shape[:2], np.uint8)])).save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (4000, 3)])
def test_odd_shapes_are_read(tmp_path, size):
    Image.new("RGB", size, "red").save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == (255, 0, 0)).all()


@pytest.mark.parametrize("side_px", [13_000, 60_000])
def test_a_huge_picture_is_refused_unread(tmp_path, side_px):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side_px, side_px)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    assert is_photo(tmp_path / "a.png")
    with pytest.raises(UnreadablePhotoError, match="more than 160 megapixels"):
        read_photo(tmp_path / "a.png")


def test_failures_name_their_cause(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "a.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    causes = {
        "not a regular file": tmp_path / "pipe.jpg",
        "cut short": (tmp_path / "a.jpg").read_bytes()[:5000],
        "not a JPEG, PNG or WebP": b"text",
        "no such file": tmp_path / "absent.jpg",
    }
    for cause, source in causes.items():
        with pytest.raises(UnreadablePhotoError, match=cause):
            read_photo(source)


def test_moving_pictures_are_no_photos(tmp_path):
    first, *rest = map(Image.fromarray, footage.clip(1, 0.2))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest)
    footage.write(tmp_path / "a.mp4", footage.clip(1, 0.2))
    first.save(tmp_path / "a.mjpeg", "JPEG")
    assert not any(is_photo(path) for path in [*tmp_path.iterdir(), tmp_path / "absent", tmp_path])
