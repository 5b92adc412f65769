"""Feedline as pip installs it, away from the checkout. Its dependencies are borrowed, to need no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import pytest

from .support.nodes import environment
from .support.processes import Process, free_port

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    """The work tree as it would be committed."""
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    settings = "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for arguments in ["init"], ["add", "."], ["commit", "-m", "All"]:
        run("git", *settings, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packaged", [wheel, git_url])
def test_the_installed_demo_serves_the_page_and_its_modules(packaged, source, tmp_path):
    target = tmp_path / "installed"
    options = "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--target", target
    run(sys.executable, "-m", "pip", "install", *options, packaged(source), cwd=tmp_path)

    installed = target / "feedline"
    assert (installed / "store" / "migrations" / "env.py").exists()
    for folder in installed.iterdir():
        assert files_in(folder) == files_in(source / folder.name)

    # -S keeps out the hook that points `feedline` at the checkout.
    port, path = free_port(), os.pathsep.join([str(target), sysconfig.get_path("platlib")])
    command = [sys.executable, "-S", target / "bin" / "feedline", "demo", "--port", port]
    variables = environment(PYTHONPATH=path, FEEDLINE_SECRET=None)
    with Process(command, port, tmp_path / "log", cwd=tmp_path, env=variables):
        clients = source / "clients"
        served = {
            path.relative_to(clients): path
            for path in [*clients.glob("js/*.js"), *clients.glob("web/**/*.*")]
        }
        for name, path in {"": clients / "web" / "index.html", **served}.items():
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/{name}", timeout=30) as response:
                assert response.read() == path.read_bytes()


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
