import time

import pytest
from feedline.store.opening import open_database
from feedline.store.writer import Writer


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "feedline.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def database(place):
    database = await open_database(place)
    yield database
    await database.close()


@pytest.fixture
def writer(database):
    return Writer(database, time.time, on_logged=lambda head: None)
