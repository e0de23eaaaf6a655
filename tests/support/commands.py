import os
import subprocess
import sys
from pathlib import Path

from tests.support.servers import PATIENCE

SENTUIT = str(Path(sys.executable).with_name("sentuit"))


def environment(**settings):
    """This process's, with only the given SENTUIT_ settings."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("SENTUIT_")}
    others["PATH"] = f"{Path(SENTUIT).parent}{os.pathsep}{others['PATH']}"
    return others | {f"SENTUIT_{name.upper()}": str(value) for name, value in settings.items()}


def sentuit(*arguments, stdin=None, **settings):
    command = [SENTUIT, *map(str, arguments)]
    return subprocess.run(
        command,
        input=stdin,
        env=environment(**settings),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )


def error_line(finished):
    """The one line that a failed command ends with, after any JSON logs."""
    assert finished.returncode != 0
    (line,) = [line for line in finished.stderr.splitlines() if not line.startswith("{")]
    assert line.startswith("Error: ")
    return line
