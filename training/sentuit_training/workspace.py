"""Where training steps keep their results, so that a second run does only what is left."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_jsonable_python

from sentuit.model.bundle import checksum


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def path(self, step: str, *inputs: object, suffix: str = "") -> Path:
        """Named after all that the result depends on, so that a changed recipe starts afresh."""
        described = json.dumps(to_jsonable_python(inputs), sort_keys=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{step}-{hashlib.sha256(described.encode()).hexdigest()[:10]}{suffix}"


def fingerprint(*paths: Path) -> list[tuple[str, str]]:
    """The name and checksum of each file, and of the files in each folder."""
    files = (file for path in paths for file in (sorted(path.glob("*")) or [path]))
    return [(file.name, checksum(file)) for file in files if file.is_file()]


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A path to write to, renamed to `path` on success: a killed run leaves no partial result."""
    partial = path.with_name(f"partial-{path.name}")
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    partial.replace(path)
