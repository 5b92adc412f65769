"""Plants faults of delivery in a copy of the source, one at a time, and shows that the model catches each.

Run it as `python tests/model/planted.py`, or with the names of some faults. It fails if one is missed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]

# By name: the file, the text that is there, and the text that takes its place.
FAULTS = {
    # A resume begins with the last event that the client had.
    "repeat": ("channels/stretches.py", "(each, each.after.seq, ", "(each, each.after.seq - 1, "),
    # A replay goes by today's follows, and loses what came before an unfollow.
    "unfollow": ("channels/stretches.py", "r.until > w.after)", "r.until > 2**61)"),
    # A node does not notice the gap that Redis leaves when it loses its data.
    "gap": ("channels/inbox.py", "cover is None or mark.after.seq > cover.through.seq", "cover is None"),
    # Live events take the short path, even to a reader who has a block or a mute.
    "block": ("sessions/subscription.py", "None, not view.viewer.hidden", "None, True"),
    # A post that reaches a home by two routes is sent twice.
    "routes": (
        "channels/batch.py",
        "self[in_order(event for",
        "self[(lambda each: tuple(sorted(each, key=_by_seq)))(event for",
    ),
}


def complaint_about(fault):
    """The model's, on two nodes, and the line that made it. None if it passes."""
    with tempfile.TemporaryDirectory() as folder:
        package, report = Path(folder, "feedline"), Path(folder, "report.xml")
        for name in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
            "package-dir"
        ].values():
            shutil.copytree(ROOT / name, package / name)
        (package / "__init__.py").touch()
        if fault:
            path, old, new = fault
            source = (package / path).read_text()
            assert source.count(old) == 1, f"{path} has changed: plant this fault anew"
            (package / path).write_text(source.replace(old, new))

        command = [
            sys.executable,
            "-m",
            "pytest",
            "-x",
            "-k",
            "cluster",
            "--junit-xml",
            report,
            "tests/model",
        ]
        result = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"PYTHONPATH": folder}, capture_output=True
        )
        if result.returncode == 0:
            return None
        failure = ElementTree.parse(report).find(".//failure")
        message = "" if failure is None else failure.get("message")
        # A node that cannot start, or a timeout, would show nothing about the model.
        assert message.startswith(("AssertionError", "assert")), result.stdout.decode()
        place = failure.text.splitlines()[-1].rpartition(": ")[0]
        return f"{place}: {message.removeprefix('AssertionError: ').splitlines()[0][:100]}"


def main(names):
    wrong = []
    for name in names or ["none", *FAULTS]:
        began = time.monotonic()
        complaint = complaint_about(None if name == "none" else FAULTS[name])
        print(
            f"{name:9}{time.monotonic() - began:4.0f} s  {f'caught: {complaint}' if complaint else 'passed'}",
            flush=True,
        )
        wrong += [name] * (bool(complaint) == (name == "none"))
    sys.exit(f"Not as it should be: {', '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
