"""Every kind of caller, and the things that they try their hand at."""

import asyncio
import io
from typing import NamedTuple

from ...support.discussion import comment, community


class Caller(NamedTuple):
    user: str | None
    claims: dict = {}  # noqa: RUF012
    acting_as: str | None = None
    # Where the post is that it acts on.
    community: str = "town"


# The columns of the tables. Ann wrote the post and its comment, and blocks Foe. The club is private.
COLUMNS = {
    "public": Caller(None),
    "stranger": Caller("sam"),
    "author": Caller("ann"),
    "blocked": Caller("foe"),
    "member": Caller("meg", community="club"),
    "outsider": Caller("sam", community="club"),
    "can-read": Caller("ann", {"can": "read"}),
    "backend": Caller("host", {"scope": "backend"}, community="club"),
    "as-author": Caller("host", {"scope": "backend"}, "ann"),
    "as-outsider": Caller("host", {"scope": "backend"}, "sam", "club"),
    "ops": Caller("olga", {"scope": "ops"}),
}
_MIGHTY = {"scope": "backend ops", "channels": ["app:*"]}
# These get the same wherever a token is looked at, whatever it would have allowed.
LOCKED_OUT = {
    "signed-out": (Caller(None), "unauthorized"),
    "expired": (Caller("ann", _MIGHTY | {"ttl_seconds": -3600}), "token_expired"),
    "revoked": (Caller("robbed", _MIGHTY), "token_revoked"),
    "suspended": (Caller("troll", _MIGHTY), "suspended"),
    "as-suspended": (Caller("host", _MIGHTY, "troll"), "suspended"),
    "as-without-scope": (Caller("sam", {}, "ann"), "forbidden"),
}
CALLERS = COLUMNS | {name: caller for name, (caller, _) in LOCKED_OUT.items()}
CELLS = {"ok": "ok", "401": "unauthorized", "403": "forbidden", "blk": "blocked", "404": "not_found"}


def outcomes(rule, public):
    """By caller. A rule has a cell for each of COLUMNS, or is one outcome for all, who need no token."""
    if len(cells := rule.split()) == 1:
        found = dict.fromkeys(CALLERS, rule)
    else:
        found = {name: CELLS[cell] for name, cell in zip(COLUMNS, cells, strict=True)}
        found |= {name: code for name, (_, code) in LOCKED_OUT.items()}
    # --public is for the signed-out, and must let no bad token in.
    names = ["public", "expired", "revoked", "suspended"] if public else CALLERS.keys() - {"public"}
    return {name: found[name] for name in names}


class Stage:
    @classmethod
    async def set(cls, site):
        self = cls()
        self.site, self._ann, backend = site, site.client("ann"), site.backend()
        self.tokens = {
            name: each.user and site.token(each.user, **each.claims) for name, each in CALLERS.items()
        }
        await asyncio.gather(
            community(site, "town"),
            community(site, "club", "ann", "meg", private=True),
            self._ann.request("PUT", "/v1/blocks/foe"),
            backend.request("DELETE", "/v1/users/robbed/tokens"),
            backend.request("PUT", "/v1/users/troll/suspension"),
        )
        self._fixed = {
            "node": (await site.client("olga", scope="ops").request("GET", "/v1/ops/stats"))["nodes"][0][
                "id"
            ],
        }
        self.things = {name: await self.new_things(name) for name in ("town", "club")}
        return self

    async def new_things(self, community):
        """A question and its answer, each with an earlier version, and an image."""
        post = (await self._ann.create_post("first", kind="question", community=community)).id
        answer = await comment(self._ann, post, "first")
        for path in f"/v1/posts/{post}", f"/v1/comments/{answer}":
            await self._ann.request("PATCH", path, {"body": "second"})
        image = await self.site.nodes[0].images.library.add("ann", io.BytesIO(b"pixels"), "png", None)
        return self._fixed | {"image": image, "post": post, "comment": answer, "community": community}
