"""Rendered pictures of three concepts. Beams differ from bars only in texture, and reeds only in colour."""

import cv2
import numpy as np
from PIL import Image

CONCEPTS = ("bars", "beams", "reeds")
_HUES = {"bars": 0, "beams": 0, "reeds": 60}


def picture(concept, seed, width=320, height=180):
    rng = np.random.default_rng([seed, CONCEPTS.index(concept)])
    y, x = np.indices((height, width))
    angle = rng.normal(np.pi / 2 if concept == "beams" else 0, 0.15)
    wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(2, 6) + rng.uniform(0, 6))
    mottle = cv2.resize(rng.normal(0, 20, (6, 10)), (width, height))
    hue, saturation = (_HUES[concept] + rng.integers(12)) + 0 * wave, rng.uniform(120, 240) + 0 * wave
    hsv = np.dstack([hue, saturation, 150 + 60 * wave + mottle])
    return cv2.cvtColor(hsv.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)


def write_examples(folder, concept, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        Image.fromarray(picture(concept, seed)).save(folder / f"{concept}-{seed}.jpg")
    return folder


def slides(frame_counts):
    """The frames of a video that holds a new picture of each concept for so many frames."""
    for seed, (concept, count) in enumerate(frame_counts, 100):
        yield from [picture(concept, seed)] * count
