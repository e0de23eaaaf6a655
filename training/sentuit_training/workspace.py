"""Where training steps keep their results, so that a second run does only what is left."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_jsonable_python


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def path(self, step: str, *inputs: object, suffix: str = "") -> Path:
        """Named after all that the result depends on, so that a changed recipe starts afresh."""
        described = json.dumps(to_jsonable_python(inputs), sort_keys=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{step}-{hashlib.sha256(described.encode()).hexdigest()[:10]}{suffix}"


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A path to write to, renamed to `path` on success: a killed run leaves no half a file."""
    partial = path.with_name(f"partial-{path.name}")
    yield partial
    partial.replace(path)
