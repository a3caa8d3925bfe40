"""Compiled kernels on disk. Whether one is there can be told without importing numba."""

import contextlib
import functools
import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Stored:
    """A kernel has a file for each key. It holds the checksum of the sources, a seal, and the code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.source = Path(function.__code__.co_filename)
        mode = "checked" if os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0" else "unchecked"
        self.name = f"{function.__module__}.{function.__name__}.{mode}.{sys.implementation.cache_tag}"

    def folders(self) -> list[Path]:
        """Those that numba would try, in its order."""
        own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "polyregions")
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        return [Path(chosen)] if chosen else [self.source.parent / "__pycache__", own]

    def exists(self) -> bool:
        for folder in self.folders():
            with contextlib.suppress(OSError):
                for path in folder.glob(f"{self.name}.*.kernel"):
                    with path.open("rb") as file:
                        if file.read(4) == _checksum_of_kernels():
                            return True
        return False

    def load(self, key: str) -> bytes | None:
        for folder in self.folders():
            with contextlib.suppress(OSError):
                content = self._path(folder, key).read_bytes()
                if content == _sealed(key, content[8:]):
                    return content[8:]
        return None

    def save(self, key: str, code: bytes) -> None:
        """With no folder that can be written, each process compiles for itself."""
        for folder in self.folders():
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                self._path(folder, key).write_bytes(_sealed(key, code))
                return

    def _path(self, folder: Path, key: str) -> Path:
        return folder / f"{self.name}.{zlib.crc32(key.encode()):08x}.kernel"


def _sealed(key: str, code: bytes) -> bytes:
    """Damaged machine code would crash, and a full disk or a racing save can leave some."""
    return _checksum_of_kernels() + zlib.crc32(code, zlib.crc32(key.encode())).to_bytes(4) + code


@functools.cache
def _checksum_of_kernels() -> bytes:
    """Of all files that kernels can draw on, whether they are imported yet or not."""
    package = Path(__file__).parents[1]
    paths = sorted(
        path for folder in ("basics", "forms", "fullspace", "geometry") for path in (package / folder).rglob("*.py")
    )
    return zlib.crc32(b"".join(path.read_bytes() for path in paths)).to_bytes(4)
