"""Requests on which aiohttp would spend seconds, while nothing else runs."""

import warnings

import pytest
from feedline.server.api.app import make_app

from ...content.media.support import form, picture, post_form
from ...support.requests import send

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])


async def test_a_path_of_countless_segments_is_not_walked(site, aiohttp_server):
    app, tried = make_app(site.nodes[0]), []

    class Index(dict):
        def get(self, prefix, default):
            tried.append(len(prefix))
            return super().get(prefix, default)

    app.router._resource_index = Index(app.router._resource_index)
    url = f"http://127.0.0.1:{(await aiohttp_server(app)).port}"
    answer = await send(url, "GET", "/a" * 5_000)
    assert (answer.status, answer.json["error"]["code"], len(tried)) == (404, "not_found", 0)
    # The slashes of an id are escaped, and do not count.
    assert (await send(url, "GET", "/v1/users/" + "%2F" * 255, token=site.token("ann"))).status == 200
    assert tried


async def test_a_form_may_have_a_preamble_but_not_one_of_countless_lines(site):
    assert (await post_form(site, b"This is a form.\r\n\r\n" + form(picture()))).status == 201
    answer = await post_form(site, b"\n" * 50_000 + form(picture()))
    assert answer.status == 400 and "lines" in answer.json["error"]["message"]
    assert (await post_form(site, b"x" * 50_000 + b"\n" + form(picture()))).status == 400


async def test_odd_headers_of_a_form_are_no_fault_and_are_not_kept(site):
    odd = {"Content-Type": "multipart/form-data;" + "a=(;" * 2_000}
    assert (await post_form(site, form(picture()), odd)).status == 400

    with warnings.catch_warnings(record=True) as shown:
        make_app(site.nodes[0])
        await post_form(site, form(b"x").replace(b'name="file"', b'name="a;;;'))
    assert not shown
