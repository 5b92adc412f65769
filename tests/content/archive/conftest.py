import pytest

from .support import Commands


@pytest.fixture
def commands(tmp_path, backing):
    """On the stores of `site`."""
    return Commands(tmp_path, backing.get("database"))
