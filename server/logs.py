"""Where a process's log goes."""

import logging


def configure() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
