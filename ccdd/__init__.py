"""Video copy detection for live feeds and uploads.

    with ccdd.open_index("index", create=True) as index:
        index.add("references/")
        print(index.scan("upload.mp4").copies)

Each name is loaded when it is first used, so importing this costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ccdd.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from ccdd import module` asks here first, and must not load the API.
        if name[:1].isupper() or name.endswith("_index") or name == "__all__":
            return getattr(importlib.import_module("ccdd.api"), name)
        raise AttributeError(f"module 'ccdd' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
