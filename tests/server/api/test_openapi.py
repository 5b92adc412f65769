import re

import pytest

from ...support.requests import send

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])

TESTED_APART = "/v1/stream", "/v1/events", "/v1/media", "/v1/ops/"
# By operation, for those that need a body other than a text.
BODIES = {
    "ping_view": "{}",
    "accept_answer": '{"comment_id": null}',
    "search_by_body": '{"q": "x"}',
    "vote": '{"value": 1}',
    "moderate_post": '{"status": "live"}',
    "moderate_comment": '{"status": "live"}',
}


async def test_the_description_is_whole(site):
    answer = await send(site.url, "GET", "/openapi.json")
    operations = [(path, each) for path, methods in answer.json["paths"].items() for each in methods.values()]

    assert set(re.findall(r'"#/components/schemas/(.+?)"', answer.content.decode())) == set(
        answer.json["components"]["schemas"]
    )
    assert len({operation["operationId"] for _, operation in operations}) == len(operations)
    for path, operation in operations:
        assert operation["description"]
        assert [each["name"] for each in operation["parameters"] if each["in"] == "path"] == re.findall(
            r"{(\w+)}", path
        )


async def test_every_route_answers_as_described(site):
    description = (await send(site.url, "GET", "/openapi.json")).json
    token, tried = site.token("ann", scope="backend"), set()
    await site.backend("ann").create_post("x", foreign_id="x")
    await site.backend("ann").request("POST", "/v1/posts/ext:x/comments", {"body": "x", "foreign_id": "c"})

    for method in "put", "post", "patch", "get", "delete":
        # A comment goes before its post does.
        for path, methods in list(description["paths"].items())[:: -1 if method == "delete" else 1]:
            if method not in methods or path.startswith(TESTED_APART):
                continue
            # A block would hide the others' user.
            name = "foe" if "blocks" in path else "ext:c" if path.startswith("/v1/comments") else "ext:x"
            target = re.sub(r"{\w+}", name, path.replace("{kind}", "user")) + "?q=x&title=x&ids=1"
            text = '{"body": "y"}' if method in ("post", "patch") else None
            body = BODIES.get(methods[method]["operationId"], text)
            answer = await send(site.url, method.upper(), target, body, token)

            described = methods[method]["responses"][str(answer.status)]
            assert ("content" in described) == bool(answer.content)
            if answer.content:
                name = described["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
                assert set(answer.json) == set(description["components"]["schemas"][name]["properties"])
            if methods[method]["security"]:
                assert (await send(site.url, method.upper(), target, body)).status == 401
            tried.add(method)
    assert len(tried) == 5


async def test_a_body_with_a_required_field_is_required(site):
    paths = (await send(site.url, "GET", "/openapi.json")).json["paths"]
    assert paths["/v1/votes/{id}"]["put"]["requestBody"]["required"]
    assert not paths["/v1/follows/{kind}/{name}"]["put"]["requestBody"]["required"]
