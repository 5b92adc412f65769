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


async def test_a_body_with_a_required_field_is_required(site):
    paths = (await send(site.url, "GET", "/openapi.json")).json["paths"]
    assert paths["/v1/votes/{id}"]["put"]["requestBody"]["required"]
    assert not paths["/v1/follows/{kind}/{name}"]["put"]["requestBody"]["required"]
