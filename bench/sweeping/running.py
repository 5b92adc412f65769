"""A running site, as the rows see it."""

import asyncio
import itertools

import aiohttp
from feedline.clients import Client, sign_token


class Site:
    def __init__(self, servers, url, size, timer):
        self.servers, self.url, self.size, self.time = servers, url, size, timer
        self.backend = self.client_for("backend", scope="backend ops")
        self._turns = itertools.count()

    def token(self, user, **claims):
        return sign_token(self.servers.secret, user, **claims)

    def client_for(self, user, **claims):
        # Erasing a prolific user takes a while, and a retry would hide a failure.
        return Client(self.url, self.token(user, **claims), timeout_seconds=900, retry_seconds=0)

    def user(self, name):
        """By way of the backend, which has no rate limit."""
        return self.backend.as_user(name)

    def reader(self):
        """Another each time, so that on the large site the node has not met them before."""
        return self.user(f"reader{next(self._turns) % self.size.readers}")

    async def settle(self):
        """A node's first work is the daily jobs, of which the search for vote rings reads every vote."""
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {self.backend.token}"}) as http:
            while True:
                async with http.get(f"{self.url}/metrics", raise_for_status=True) as answer:
                    if 'job_runs_total{job="rings",result="done"} 1' in await answer.text():
                        return
                await asyncio.sleep(0.5)

    async def id_of(self, name):
        return (await self.backend.post(f"ext:{name}")).id
