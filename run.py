"""Runs the `feedline` command from a checkout, whether or not the package is installed."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    checkout = sys.modules["feedline"] = ModuleType("feedline")
    checkout.__path__ = [str(Path(__file__).parent)]
    importlib.import_module("feedline.server.cli").main()
