import pytest
from feedline.store import migrations, opening
from feedline.store.database import Unavailable


def slow(connection):
    connection.exec_driver_sql("SELECT pg_sleep(1.2)")


async def test_a_migration_may_take_longer_than_any_other_statement(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setattr("feedline.store.postgres._STATEMENT_SECONDS", 1)
    monkeypatch.setattr(migrations, "_schema_of", slow)
    monkeypatch.setattr(migrations, "_upgrade", lambda *_: None)
    await (await opening.open_database(f"{url}{'&' if '?' in url else '?'}statement_timeout=1000")).close()

    monkeypatch.setattr(migrations, "_schema_of", lambda _: None)
    database = await opening.open_database(url)
    with pytest.raises(Unavailable):
        await database.write(slow)
    await database.close()
