"""Times rows, checks their answers, and prints the table."""

import inspect
import itertools
import re
import statistics
import sys
import time
from typing import NamedTuple

from servers import cpu_seconds_of

CALLS = 20
# A slow row stops early, once it has had this long.
_ROW_SECONDS = 1.5


class Figures(NamedTuple):
    median_ms: float
    worst_ms: float
    # Of the servers, for each call, with whatever they did in the background meanwhile.
    cpu_ms: float

    @classmethod
    def of(cls, seconds, cpu_seconds=0):
        return cls(statistics.median(seconds) * 1e3, max(seconds) * 1e3, cpu_seconds * 1e3 / len(seconds))


class Timer:
    def __init__(self, pids, only):
        self.pids, self.rows, self._only = pids, {}, re.compile(only)
        self.wants_all = not only

    def wants(self, name):
        return bool(self._only.search(name))

    def cpu_seconds(self):
        return sum(map(cpu_seconds_of, self.pids))

    async def __call__(self, name, call, is_right, inputs=range(CALLS), *, before=None, needed=False):
        """Calls `call` with each input, and `is_right` with its answer and the input. Returns the answers.

        `before` is not timed. A row is `needed` if later ones rest on it: it is then never left out.
        """
        if not (needed or self.wants(name)):
            return []
        answers, seconds, cpu = [], [], self.cpu_seconds()
        for each in itertools.islice(inputs, CALLS):
            if before:
                await before(each)
            began = time.perf_counter()
            answers.append(await call(each))
            seconds.append(time.perf_counter() - began)
            verdict = is_right(answers[-1], each)
            if not (await verdict if inspect.isawaitable(verdict) else verdict):
                sys.exit(f"FAILED: {name}, given {each!r:.200}, answered {answers[-1]!r:.600}")
            if sum(seconds) > _ROW_SECONDS and not needed:
                break
        self.rows[name] = Figures.of(seconds, self.cpu_seconds() - cpu)
        return answers


def require_all(what, wanted, timed):
    if missing := sorted(set(wanted) - set(timed)):
        sys.exit(f"FAILED: the sweep has no row for these {what}: {', '.join(missing)}")


def show(small, large):
    """The row that grows most comes first."""
    columns = f"{'median':>9}{'worst':>9}{'CPU':>8}"
    print(f"{'ms':62}{'small':>26}{'large':>26}\n{'':62}{columns}{columns}{'ratio':>8}")
    ratios = {name: large[name].median_ms / small[name].median_ms for name in small.keys() & large.keys()}
    for name in sorted(ratios, key=ratios.get, reverse=True):
        figures = "".join("{:9.1f}{:9.1f}{:8.1f}".format(*rows[name]) for rows in (small, large))
        print(f"{name:62}{figures}{ratios[name]:7.1f}x", flush=True)
