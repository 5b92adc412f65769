"""What is remembered of one request's URL never answers for another's."""

import pytest
from feedline.server.api.targets import Known

from ...support.requests import send


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_known_url_is_still_judged_by_its_caller_method_and_body(site):
    backend, ann = site.token("backend", scope="backend"), site.token("ann")
    for body in "first", "second":
        made = await send(site.url, "POST", "/v1/posts?as=bob", f'{{"body": "{body}"}}', backend)
        assert (made.json["author"]["id"], made.json["body"]) == ("bob", body)
        assert (await send(site.url, "POST", "/v1/posts?as=bob", '{"body": "x"}', ann)).status == 403

    path = f"/v1/posts/{made.json['id']}"
    statuses = [(await send(site.url, way, path, None, backend)).status for way in ("GET", "DELETE", "GET")]
    assert statuses == [200, 204, 404]


def test_few_targets_are_remembered_and_no_long_one():
    known = Known()
    for number in range(10_000):
        assert known.keep(number, "/short", "meaning") == "meaning"
    assert known.keep("long", "/" * 1_000, "meaning") == "meaning"
    assert 9_999 in known
    assert "long" not in known
    assert len(known) < 1_000
