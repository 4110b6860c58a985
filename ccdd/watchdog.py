"""Tells a call into FFmpeg that hangs from other work that merely takes long."""

import threading

_calls: dict[int, object] = {}


class Watched:
    """Surrounds one call that a bad file may keep from returning."""

    def __enter__(self) -> None:
        _calls[threading.get_ident()] = self

    def __exit__(self, *_: object) -> None:
        _calls.pop(threading.get_ident(), None)


def calls_under_way() -> set[object]:
    return set(_calls.copy().values())
