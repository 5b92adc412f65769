"""How Feedline's processes run Python's collector of cycles."""

import atexit
import gc


def tune() -> None:
    """Called before the large imports, which would otherwise set off hundreds of collections."""
    # A request's objects mostly free themselves.
    gc.set_threshold(20_000, 20, 20)
    # Python would take every module apart as it exits, which is a fifth of a short command's time.
    atexit.register(gc.freeze)
