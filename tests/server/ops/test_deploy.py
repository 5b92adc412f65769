"""The files in deploy/ name only what the product has."""

import json
import re
from urllib.parse import quote, urlsplit

import pytest
from feedline.protocol.search import QUERY_CHARS
from feedline.server.cli.serve import serve

from ...support.nginx import DEPLOY, Nginx
from ...support.requests import send
from ...test_layout import LAYERS


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_every_metric_in_the_dashboard_the_alerts_and_the_docs_exists(site):
    exposed = (
        await send(site.url, "GET", "/metrics", token=site.token("olga", scope="ops"))
    ).content.decode()
    known = {*re.findall(r"^# TYPE (\w+)", exposed, re.M), *re.findall(r"^\w+", exposed, re.M)}
    known |= {f"{name}_count" for name in re.findall(r"^# TYPE (\w+) summary", exposed, re.M)}

    panels = json.loads((DEPLOY / "monitoring" / "grafana.json").read_text())["panels"]
    texts = [target["expr"] for panel in panels for target in panel["targets"]]
    texts += [(DEPLOY / name).read_text() for name in ("monitoring/alerts.yml", "../docs/operations.md")]
    for text in texts:
        named = set(re.findall(r"feedline_\w+", text))
        assert named and named <= known


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_nginx_passes_on_the_longest_search(site, tmp_path):
    target = "/v1/search?q=" + quote("\U0001f600" * QUERY_CHARS)
    with Nginx(tmp_path, [urlsplit(site.url).port]) as nginx:
        assert (await send(nginx.url, "GET", target, token=site.token("ann"))).status == 200


def test_every_variable_is_one_that_a_node_reads():
    known = {"FEEDLINE_SECRET", "FEEDLINE_SECOND_SECRET", *(flag.envvar for flag in serve.params)}
    for name in "Dockerfile", "compose.yaml", "feedline.service":
        named = set(re.findall(r"FEEDLINE_\w+", (DEPLOY / name).read_text()))
        assert named and named <= known


def test_the_image_is_given_every_folder():
    assert set(LAYERS) <= set(re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M))
