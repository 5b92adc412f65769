"""Thanks the writer of each comment in a community, exactly once, however often it is stopped or killed.

FEEDLINE_URL=http://127.0.0.1:8080 FEEDLINE_TOKEN=$(feedline token bot) python reply_bot.py COMMUNITY
"""

import asyncio
import os
import sys

from feedline.clients import Client, CommentCreated


async def main(community: str) -> None:
    async with Client(os.environ["FEEDLINE_URL"], os.environ["FEEDLINE_TOKEN"]) as bot:
        async for event in bot.subscribe(f"comments:{community}", position_file="bot.position"):
            # The channel also carries edits, deletions, `refresh` and the bot's own replies.
            if isinstance(event, CommentCreated) and not bot.is_own(event.comment):
                await bot.reply_once(event.comment, "Thanks for your comment!")


asyncio.run(main(sys.argv[1]))
