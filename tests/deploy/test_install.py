"""The package as users get it: in a clean environment, away from the checkout, without torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import environment, error_line
from tests.support.servers import ROOT

UV = shutil.which("uv", path=environment()["PATH"]) or shutil.which("uv")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    """A git repository of the working tree's files, so that uncommitted work is tested too."""
    copy = tmp_path / "source"
    for name in ("worker", "training", "onnx_models"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    author = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *step, cwd=copy)
    return copy


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_installed_without_extras(kind, source, pipeline, tmp_path):
    venv, requirement = tmp_path / "venv", f"sentuit @ git+{source.as_uri()}"
    if kind == "wheel":
        run(UV, "build", "--out-dir", tmp_path / "dist", source)  # by way of the sdist
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv / "bin/python", requirement)
    shutil.rmtree(source)

    def installed(*arguments, stdin=""):
        return subprocess.run(
            [venv / "bin/sentuit", *arguments],
            input=stdin,
            cwd=tmp_path,
            env=environment(**pipeline.settings),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    (packages,) = Path(venv).glob("lib/*/site-packages")
    assert (packages / "sentuit/py.typed").exists()
    assert not (packages / "torch").exists()
    assert installed("--version").stdout.startswith("sentuit 0.")
    assert json.loads(installed("label", stdin="qué buen día 😍").stdout)["polarity"] == "P"
    pipeline.send(60)
    assert installed("run", "--drain").returncode == 0
    pipeline.assert_exact()
    assert "`train` extra" in error_line(installed("train", "tune", "a.csv", "--out", "tuned"))
    assert "`dashboard` extra" in error_line(installed("dashboard"))
