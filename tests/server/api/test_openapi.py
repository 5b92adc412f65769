import re

import pytest

from ...support.requests import send

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])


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

    for method in "put", "post", "patch", "get", "delete":
        for path, methods in description["paths"].items():
            if method not in methods or path.startswith(("/v1/stream", "/v1/events", "/v1/ops/")):
                continue
            # A block would hide the others' user.
            target = re.sub(r"{\w+}", "foe" if "blocks" in path else "ext:x", path)
            body = '{"body": "y"}' if method in ("post", "patch") else None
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
