"""The shape of the repository."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LAYERS = ["server", "sessions", "feeds", "fanout", "channels", "content", "store", "clients", "protocol"]


def folders_imported_by(path):
    package = ".".join(["feedline", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = ""
            if isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package) + "."
            names = [(origin + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "feedline" and name[1:])


def test_imports_point_down_only():
    imports = [
        (path, layer, imported)
        for layer in PROJECT["tool"]["setuptools"]["package-dir"].values()
        for path in (ROOT / layer).rglob("*.py")
        for imported in folders_imported_by(path)
    ]
    assert (ROOT / "server" / "node.py", "server", "store") in imports
    assert [each for each in imports if LAYERS.index(each[2]) < LAYERS.index(each[1])] == []


def test_the_client_loads_nothing_of_the_server():
    script = "import sys, feedline.clients; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert {name.split(".")[1] for name in loaded if name.startswith("feedline.")} == {"clients", "protocol"}
    assert not {"sqlalchemy", "asyncpg", "alembic", "redis"} & set(loaded)


def test_every_dependency_is_pinned_by_version_alone():
    text = (ROOT / "constraints.txt").read_text()
    assert "://" not in text
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    project = PROJECT["project"]
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        versions = [
            each.version
            for pin in pins
            if pin.name == canonicalize_name(wanted.name)
            for each in pin.specifier
        ]
        assert versions and all(map(wanted.specifier.contains, versions)), f"{wanted}: run `make pins`"
