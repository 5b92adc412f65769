"""/metrics, as Prometheus reads it."""

from feedline.clients import sign_token
from prometheus_client.parser import text_string_to_metric_families

from .requests import send
from .site import SECRET, until


async def scrape(url):
    answer = await send(url, "GET", "/metrics", token=sign_token(SECRET, "monitor", scope="ops"))
    assert answer.status == 200
    families = text_string_to_metric_families(answer.content.decode())
    return [sample for family in families for sample in family.samples]


async def measure(url, name, **labels):
    """The sum of the series that have these labels."""
    samples = await scrape(url)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


async def delivery(url):
    """The status of /healthz/delivery, and its path."""
    health = (await send(url, "GET", "/healthz/delivery")).json
    return health["status"], health["path"]


async def reads(expected, read, *arguments, **options):
    """Waits until `read` gives what is expected."""

    async def holds():
        return await read(*arguments, **options) == expected

    await until(holds)
