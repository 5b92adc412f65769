import asyncio
import random
import unicodedata
from itertools import groupby
from urllib.parse import quote

import pytest
from feedline.content import visibility
from feedline.content.search import words
from feedline.protocol.search import QUERY_CHARS
from feedline.store import tables
from sqlalchemy import update

from ...support.discussion import comment, community, counted, moderate, vote
from ...support.requests import listed, refusal, send
from ...support.site import until
from .support import ask, change_rows, found, indexed, on_each_database, on_one_database

PYTHON_ERROR = """Traceback (most recent call last):
  File "{root}/app/main.py", line {line}, in <module>
    settings = load_settings(path)
  File "{root}/lib/python3.{line}/json/decoder.py", line {line}5, in raw_decode
    raise JSONDecodeError("Expecting value", s, err.value) from None
json.decoder.JSONDecodeError: Expecting value: line {line} column 1 (char 0)"""
JAVA_ERROR = 'Exception in thread "main" java.lang.IllegalStateException: Duplicate key while merging values'


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_a_running_site_indexes_by_itself(start_site):
    site = await start_site()
    ann, bob = site.client("ann"), site.client("bob")
    post = await ask(ann, "Fresh question")
    assert await until(lambda: found(bob, "fresh")) == [post]
    assert await refusal(found(site.client(), "fresh")) == (401, "unauthorized")


@on_each_database
async def test_what_each_query_finds(site):
    ann = site.client("ann")
    posts = {
        "java": await ask(ann, "Why a NullPointerException here?", tags=["spring-boot"]),
        "snake": await ask(ann, "Slow queries", "I call get_user_name on two caches"),
        "c": await ask(ann, "Pointers in C"),
        "c++": await ask(ann, "Templates in C++17"),
        "c#": await ask(ann, "Generics", tags=["c#", "asp.net"]),
        "net": await ask(ann, "A fishing net"),
        "french": await ask(ann, body="Un café à Straße", kind="text"),
        "cjk": await ask(ann, "東京都で全文検索を使う"),
    }
    answer = await comment(ann, posts["java"], "Use Optional")
    await comment(ann, posts["java"], "thanks", answer)
    await comment(ann, posts["french"], "delicious")
    await indexed(site)

    expected = {
        "NullPointerException": "java",
        "nullpointerexception": "java",
        '"null pointer"': "java",
        "null templates": "",
        "pointer": "java c",
        "spring boot": "java",
        "optional": "java",
        "optional spring": "java",
        # A reply, and a comment on what is no question, are not answers.
        "thanks": "",
        "delicious": "",
        "getUserName": "snake",
        "user names": "snake",
        "query cache": "snake",
        "c": "c",
        "C++": "c++",
        "C#": "c#",
        ".NET": "c#",
        "CAFE strasse": "french",
        "cafe\u0301": "french",
        "検索": "cjk",
        "京": "cjk",
        "京検": "",
        "fishing OR generics": "",
        "?! *": "",
        "": "",
    }
    names = {post: name for name, post in posts.items()}
    results = {q: {names[post] for post in await found(ann, q)} for q in expected}
    assert results == {q: set(each.split()) for q, each in expected.items()}


@on_one_database
async def test_a_pasted_error_finds_the_question_that_quotes_it(site):
    ann = site.client("ann")
    python = await ask(ann, "Cannot read my file", PYTHON_ERROR.format(root="/home/ann/shop", line=7))
    java = await ask(ann, "Collecting fails", f"I get {JAVA_ERROR} at com.ann.Shop.total(Shop.java:12)")
    short = await ask(ann, "No file", "ENOENT: open '/home/ann/shop/keys.pem'")
    await ask(ann, "A recent call", "Which value is in a thread?")
    await indexed(site)

    pasted = PYTHON_ERROR.format(root="C:\\Users\\bob\\blog", line=93)
    frames = "".join(f"\n\tat org.bob.Layer{n}.handleStep{n}(Layer{n}.java:{n})" for n in range(400))
    assert await found(ann, pasted) == await found(ann, pasted.splitlines()[-1]) == [python]
    log = [f"INFO step{n} of stage{n} done" for n in range(600)]
    assert await found(ann, "\n".join([*log[:300], JAVA_ERROR, *log[300:]])) == [java]
    assert await found(ann, "ENOENT: open '/var/www/blog/site.crt'") == [short]
    longest = (JAVA_ERROR + frames)[:QUERY_CHARS]
    assert len(longest) == QUERY_CHARS and await found(ann, longest) == [java]
    assert [each["id"] for each in (await ann.request("POST", "/v1/search", {"q": longest}))["items"]] == [
        java
    ]
    assert await refusal(found(ann, longest + "x")) == (400, "invalid_request")


@on_one_database
async def test_duplicates_of_a_title_being_typed(site):
    ann = site.client("ann")
    merge = await ask(ann, "How to merge two dictionaries in Python")
    sort = await ask(ann, "How to sort dictionaries by value")
    await ask(ann, "How to bake bread", "Not to merge dictionaries")
    await asyncio.gather(*(ask(ann, f"How to do thing{number}") for number in range(20)))
    await indexed(site)

    def offered(title):
        return listed(ann, "/v1/search/duplicates", title=title)

    assert set(await offered("dicti")) == {merge, sort}
    assert (await offered("merge dict"))[0] == (await offered("Python: merge a dictionary q"))[0] == merge
    assert (await offered("How to sort a dictionar"))[0] == sort
    assert await offered("dict ") == await offered("d") == await offered("zebra cro") == []


@on_one_database
async def test_each_signal_raises_a_rank(site):
    ann, backend = site.client("ann"), site.backend("ann")
    names = ["titled", "voted", "accepted", "viewed", "plain", "old", "answered"]
    posts = {
        name: await ask(
            backend,
            "About walrus" if name == "titled" else "About seals",
            "A seal" if name == "answered" else "A walrus",
            created_at="2022-01-01T00:00:00Z" if name == "old" else f"2024-01-0{day}T00:00:00Z",
        )
        for day, name in enumerate(names, 1)
    }
    answer = await comment(ann, posts["accepted"], "Yes")
    await comment(ann, posts["answered"], "A walrus")
    for voter in "abc":
        await vote(site.client(voter), posts["voted"])
    await counted(site)
    for name, values in ("accepted", {"accepted": int(answer)}), ("viewed", {"views": 9}):
        await change_rows(site, update(tables.posts).filter_by(id=int(posts[name])).values(values))
    await indexed(site)
    assert await found(ann, "walrus") == list(posts.values())


@on_each_database
async def test_pages_give_every_match_once_and_the_best_first(site, monkeypatch):
    monkeypatch.setattr("feedline.content.search.finding._KEYS_A_WINDOW", 4)
    ann = site.client("ann")
    best = await ask(ann, "common", "text")
    others = await asyncio.gather(*(ask(ann, *["common", "text"][:: 1 if n % 3 else -1]) for n in range(23)))
    await indexed(site)
    # Votes bring it into the first window.
    await vote(ann, best)
    await counted(site)
    await indexed(site)

    ids = await found(ann, "common", limit=3)
    assert ids[0] == best and sorted(ids) == sorted([best, *others])
    cursor = (await ann.request("GET", "/v1/search", query={"q": "common", "limit": 3}))["next"]
    elsewhere = ann.request("GET", "/v1/search", query={"q": "text", "after": cursor})
    assert await refusal(elsewhere) == (400, "invalid_cursor")


@on_each_database
async def test_what_is_hidden_is_not_found_even_before_the_index_knows(site):
    ann, foe, member, reader = map(site.client, ["ann", "foe", "member", "reader"])
    for name in "club", "closing":
        await community(site, name, "ann", "member", private=name == "club")
    posts = {name: await ask(ann, "secret plan") for name in ("open", "held", "removed", "deleted")}
    posts |= {name: await ask(ann, "secret plan", community=name) for name in ("club", "closing")}
    posts["foe"] = await ask(foe, "secret plan")
    answers = {}
    for name in "live", "held", "removed", "deleted", "foe":
        posts[f"{name} answer"] = await ask(ann, "plan")
        answers[name] = await comment(
            foe if name == "foe" else member, posts[f"{name} answer"], "secret a b c d"
        )
    await indexed(site)
    assert len(await found(member, "secret")) == len(posts)

    for status in "held", "removed":
        await moderate(site, "post", posts[status], status)
        await moderate(site, "comment", answers[status], status)
    await ann.request("DELETE", f"/v1/posts/{posts['deleted']}")
    await member.request("DELETE", f"/v1/comments/{answers['deleted']}")
    await community(site, "closing", private=True)
    await foe.request("PUT", "/v1/blocks/reader")

    names = {post: name for name, post in posts.items()}
    for_all = {"open", "live answer"}
    public, everything = for_all | {"foe", "foe answer"}, for_all | {"foe", "foe answer", "club", "closing"}
    for _ in "before", "after":
        for client, seen in (reader, for_all), (site.client(), public), (member, everything):
            for q in "secret", "secret plan":
                assert {names[post] for post in await found(client, q)} == seen
            loosely = {names[post] for post in await found(client, "secret a b c d")}
            assert loosely == {name for name in seen if "answer" in name}
            offered = {names[post] for post in await listed(client, "/v1/search/duplicates", title="secr")}
            assert offered == seen - loosely
        assert {names[post] for post in await found(site.backend(), "secret")} == everything
        await indexed(site)

    await moderate(site, "post", posts["held"], "live")
    await moderate(site, "comment", answers["removed"], "live")
    await community(site, "club", private=False)
    await indexed(site)
    assert {names[post] for post in await found(reader, "secret")} == for_all | {
        "held",
        "removed answer",
        "club",
    }


def test_no_long_run_of_marks_is_normalised_and_no_text_grows_much(monkeypatch):
    normalize, runs = unicodedata.normalize, []

    def is_mark(char):
        return bool(unicodedata.combining(normalize("NFKD", char)[0]))

    def watched(form, text):
        runs.extend(len(list(run)) for marks, run in groupby(text, is_mark) if marks)
        return normalize(form, text)

    marks = "".join(filter(is_mark, map(chr, range(0x20000))))
    with monkeypatch.context() as patch:
        patch.setattr(unicodedata, "normalize", watched)
        # The joiners are dropped between the two passes.
        for text in marks, "\u0f73" * 500, "\uff9e\u0f71" * 500, "\u0f73\u200d" * 500:
            assert words.words_of(f"caf\u00e9 {text} end")[0] == "cafe"
    assert 0 < max(runs) <= 30
    assert len("".join(words.words_of("\ufdfa" * 5_000))) < 20_000


@on_one_database
async def test_someone_with_many_ties_finds_those_they_have_unblocked(site, monkeypatch):
    monkeypatch.setattr(visibility, "CROWD", 1)
    eve, post = site.client("eve"), await ask(site.client("ann"), "zebra")
    await ask(site.client("bob"), "zebra")
    await indexed(site)
    await asyncio.gather(eve.block("ann"), eve.block("bob"))
    await eve.unblock("ann")
    assert await found(eve, "zebra") == [post]


@on_each_database
async def test_no_query_is_a_fault(site):
    ann, dice = site.client("ann"), random.Random(7)
    await ask(ann, "word and 語", "near a_b 12")
    await indexed(site)
    pieces = [
        *"\"'`()[]{}*^:&|!<>-+#.,;%_\\/\0\n\t \u0301\u200d\ufdfa\U0001f600語",
        "AND",
        "OR",
        "NOT",
        "NEAR(",
    ]
    pieces += ["word", "a_b", "line 12", "<->", ":*", "' OR 1=1 --", "x" * 3_000, "0x" + "f" * 12, "/a/b/c"]

    def piece():
        if dice.random() < 0.8:
            return dice.choice(pieces) + dice.choice(["", " "])
        return chr(dice.choice([dice.randrange(0xD800), dice.randrange(0xE000, 0x110000)]))

    hits = 0
    for _ in range(50):
        text = "".join(piece() for _ in range(dice.choice([1, 1, 2, 3, 8, 30, 200])))
        for target in f"?q={quote(text[:QUERY_CHARS])}", f"/duplicates?title={quote(text[:300])}":
            answer = await send(site.url, "GET", f"/v1/search{target}")
            assert answer.status == 200, target
            hits += len(answer.json["items"])
    assert hits
    answer = await send(site.url, "GET", "/v1/search")
    assert answer.status == 400 and "`q`" in answer.json["error"]["message"]
