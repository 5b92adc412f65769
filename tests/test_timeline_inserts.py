"""bench/timeline_inserts.py calls the server's own parts, so it must change when they do."""

import subprocess
import sys
from pathlib import Path

SMALL_RUN = """
import timeline_inserts as bench
bench.FOLLOWERS, bench.PEOPLE, bench.ROUNDS = 10, bench.PEOPLE[:20], 2
bench.run_on_cluster(bench.compare)
"""


def test_a_small_run_fills_every_timeline():
    folder = Path(__file__).parents[1] / "bench"
    result = subprocess.run([sys.executable, "-c", SMALL_RUN], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "OK: after 800 inserts" in result.stdout
