import asyncio

import pytest

from ..support.nodes import complaint, run_feedline
from ..support.site import until


@pytest.fixture
def load(tmp_path, backing_flags):
    """Imports a table into the stores of `site`, from another process."""

    async def load(table, *flags):
        path = tmp_path / "follows.csv"
        path.write_text(table, encoding="utf-8")
        arguments = "import", "--follows", path, "--data-dir", tmp_path / "data", *backing_flags, *flags
        return await asyncio.to_thread(run_feedline, *arguments)

    return load


async def test_an_import_acts_on_a_running_server_and_can_be_repeated(site, load):
    await site.client("bob").block("eve")
    socket = await site.socket("Zoë")
    await socket.subscribe("home")
    table = "follower,followed\nZoë,bob\nada,bob\nada,bob\nada,ada\neve,bob\nbob,eve\n"

    first = await load(table, "--celebrity-threshold", 2)
    assert first.stdout == "Follows added: 2. Already there: 1. Skipped: 1 of oneself, 2 blocked.\n"
    again = await load(table)
    assert again.stdout == "Follows added: 0. Already there: 3. Skipped: 1 of oneself, 2 blocked.\n"

    post = await site.client("bob").create_post("Hello")
    refresh, created = await socket.take("home", 2)
    assert (refresh["type"], created["data"]["id"]) == ("refresh", post.id)
    assert (await site.client("ada").user("bob")).followers == 2
    assert (await site.client("eve").home()).items == []


async def test_a_server_goes_on_writing_during_an_import_of_several_batches(site, load):
    importing = asyncio.create_task(load("".join(f"fan{number},star\n" for number in range(7_000))))
    backend, own = site.backend(), 0
    while not importing.done():
        own += 1
        backend.acting_as = f"other{own}"
        await backend.follow("star")
        await asyncio.wait([importing], timeout=0.02)
    assert "Follows added: 7,000." in importing.result().stdout
    assert (await backend.user("star")).followers == 7_000 + own


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_bad_file_writes_nothing(load, tmp_path):
    result = await load("".join(f"fan{number},star\n" for number in range(7_000)) + "stray\n")
    assert "follows.csv, line 7001: expected 2 ids" in complaint(result)
    assert not (tmp_path / "data").exists()


def test_a_missing_file(tmp_path):
    assert "cannot read absent.csv" in complaint(
        run_feedline("import", "--follows", "absent.csv", cwd=tmp_path)
    )


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_batch_does_not_read_the_follows_before_it(load, postgres, backing):
    await load("".join(f"fan{number},star\n" for number in range(7_000)))

    def rows_scanned():
        query = (
            "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'relations' AND n_tup_ins = 7000"
        )
        return postgres.sql(query, backing["database"])

    assert await until(rows_scanned) == "0"
