"""Progress bars, drawn on a terminal only."""

from collections.abc import Callable, Generator
from contextlib import contextmanager


@contextmanager
def progress(label: str, total: int | None, unit: str = "") -> Generator[Callable[[int], object]]:
    from tqdm import tqdm

    with tqdm(desc=label, total=total or None, unit=unit, unit_scale=True, leave=False, disable=None) as bar:
        yield bar.update
