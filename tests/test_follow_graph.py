"""bench/follow_graph.py, on a small graph in which a few people have most of the followers."""

import random
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[1] / "bench" / "follow_graph.py"


def test_everyone_gets_exactly_their_posts(tmp_path, backing_flags):
    chance, table = random.Random(1), tmp_path / "follows.txt"
    table.write_text(
        "".join(f"{chance.randrange(80)} {int(80 * chance.random() ** 3)}\n" for _ in range(800))
    )
    sizes = ["--readers", "40", "--authors", "20", "--posts", "4", "--celebrity-threshold", "15"]
    command = [sys.executable, SCRIPT, table, *sizes, *backing_flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert re.search(r"[1-9]\d* celebrities and [1-9]\d* ordinary", result.stdout)
    assert "81 posts" in result.stdout


@pytest.mark.parametrize(
    ("got", "fault"),
    [("a", "1 missing"), ("abc", "1 not due"), ("aac", "1 repeated"), ("ca", "out of order")],
)
def test_the_check_notices_each_kind_of_fault(got, fault, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(SCRIPT.parent), *sys.path])
    faults = runpy.run_path(SCRIPT)["faults"]
    everything = SimpleNamespace(ids=list("abc"), positions=[f"00000000.{seq}" for seq in (1, 2, 3)])
    known = {"ada": {"bob"}}, {"a": "bob", "b": "eve", "c": "bob"}, everything
    found = faults(*known, {"ada": list(got)}, {"ada": list(reversed(got))})
    assert list(found) == [f"the socket of ada: {fault}", f"the pages of ada: {fault}"]
