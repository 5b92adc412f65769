"""Requests that the client would not make, and refusals."""

import asyncio
import http.client
import json
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import pytest
from feedline.clients import FeedlineError


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


async def send(url, method, target, body=None, token=None, headers=None):
    """Sends the target, the headers and the body just as they are. Text is sent as Latin-1."""
    headers = ({"Authorization": f"Bearer {token}"} if token is not None else {}) | (headers or {})

    def exchange():
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)
        connection._encode_request = lambda line: line.encode("latin-1")
        try:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    return await asyncio.to_thread(exchange)


async def refusal(call):
    """The status and the code with which a client's call is refused."""
    with pytest.raises(FeedlineError) as caught:
        await call
    return caught.value.status, caught.value.code


async def listed(client, path, **query):
    """The ids on every page of a list. Each page but the last must be full."""
    ids, after = [], None
    while True:
        page = await client.request("GET", path, query=query | {"after": after})
        ids += [item["id"] for item in page["items"]]
        if not (after := page["next"]):
            return ids
        assert len(page["items"]) == query.get("limit", 20)


def user_path(user, rest=""):
    return f"/v1/users/{quote(user, safe='')}{rest}"
