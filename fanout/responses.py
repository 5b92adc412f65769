"""What other servers answer to a node's own HTTP calls."""

import asyncio

import aiohttp


async def read_start(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    """All of the body, if it is no longer than that."""
    try:
        return await response.content.readexactly(max_bytes)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
