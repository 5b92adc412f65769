import pytest
from feedline.fanout import indexing

from ...support.requests import listed

on_each_database = pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
on_one_database = pytest.mark.parametrize("deployment", ["sqlite"])


def indexed(site):
    return indexing.catch_up(site.nodes[0].database)


async def ask(client, title=None, body="", **fields):
    content = {"kind": "question", "title": title, "body": body, **fields}
    return (await client.request("POST", "/v1/posts", content))["id"]


def found(client, q, **query):
    return listed(client, "/v1/search", q=q, **query)


def change_rows(site, statement):
    """As an import does it."""

    def rule(transaction, requests):
        transaction.connection.execute(statement)
        return [transaction.log("bulk.changed", [])]

    return site.nodes[0].writer.submit(rule, None)
