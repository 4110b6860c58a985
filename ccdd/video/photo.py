"""Still pictures from files, as a viewer shows them. A `Picture` is a frame of a video; these are photos."""

import contextlib
import io
import math
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from ccdd.arrays import U8
from ccdd.errors import UnreadableVideoError
from ccdd.video.picture import WORKING_AREA_PX, resize, size_for

FORMATS = ("JPEG", "PNG", "WEBP")
MAX_MEGAPIXELS = 160
# A stream of JPEG frames begins just as a photo does.
_MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")
_TOO_LARGE = f"it has more than {MAX_MEGAPIXELS} megapixels"


class UnreadablePhotoError(UnreadableVideoError):
    """A file yields no still picture."""


def is_photo(path: Path) -> bool:
    """Whether the file begins as a JPEG, PNG or WebP picture does. An animated PNG is a video."""
    if path.suffix.lower() in _MOTION_JPEG_SUFFIXES or not path.is_file():
        return False
    try:
        with _opened(path) as image:
            return image.get_format_mimetype() != "image/apng"
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def read_photo(source: Path | bytes, area_px: int = WORKING_AREA_PX) -> U8:
    """Upright RGB of about this area, with even sides. What is transparent is white."""
    try:
        # Opening a pipe would wait for ever.
        if isinstance(source, Path) and not stat.S_ISREG(source.stat().st_mode):
            raise UnreadablePhotoError("it is not a regular file")
        with _opened(source) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1_000_000:
                raise UnreadablePhotoError(_TOO_LARGE)
            # A JPEG decodes several times faster at a fraction of its size.
            shrink = max(1.0, math.sqrt(image.width * image.height / area_px))
            image.draft("RGB", (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
            ImageOps.exif_transpose(image, in_place=True)
            rgb = _as_rgb(image)
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError("it is not a JPEG, PNG or WebP picture") from error
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None)
        raise UnreadablePhotoError(reason.lower() if reason else "it is damaged or cut short") from error
    return resize(rgb, size_for(rgb.shape[1] / rgb.shape[0], area_px))


def to_grey(rgb: U8) -> U8:
    return cast(U8, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))


@contextlib.contextmanager
def _opened(source: Path | bytes) -> Iterator[ImageFile.ImageFile]:
    # Pillow warns of sizes that are within our limit, and of flawed metadata that it can do without.
    with (
        warnings.catch_warnings(action="ignore"),
        Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as image,
    ):
        yield image


def _as_rgb(image: Image.Image) -> U8:
    if image.mode == "I;16":
        # Pillow's own conversion clips at 255 instead of scaling.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    rgba, paper = image.convert("RGBA"), Image.new("RGB", image.size, "white")
    paper.paste(rgba, mask=rgba)
    return np.asarray(paper)
