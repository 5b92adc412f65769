import pytest

_ASSERTING = "actions", "bell", "devices", "discussion", "images", "jobs", "pages", "upheavals", "writing"
pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in _ASSERTING))
