"""Votes."""

from ...content import votes
from ...protocol import limits
from ...protocol.discussion import Discarded, NewVote, Vote, Votes, VotesQuery
from ...protocol.errors import Refusal
from ...protocol.models import Name, Reference
from .call import Call
from .reading import convert
from .routes import Routes

routes = Routes()


@routes("PUT", "/v1/votes/{id}", "vote")
async def vote(call: Call, id: Reference, body: NewVote) -> Vote:
    """Votes on a post or a comment. 0 takes the vote back."""
    return await call.node.writer.submit(votes.cast, votes.Ballot(call.caller.actor(), id, body.value))


@routes("GET", "/v1/votes", "read")
async def read_votes(call: Call, query: VotesQuery) -> Votes:
    """The caller's own votes on the items in `ids`, which commas separate. 0 stands for none."""
    references = convert([each for each in query.ids.split(",") if each], list[Reference], "ids")
    if len(references) > limits.VOTES_A_READ:
        raise Refusal("too_many", f"`ids` may name at most {limits.VOTES_A_READ} items")
    return Votes(await call.node.database.read(votes.own, call.caller.require_user(), references))


@routes("DELETE", "/v1/users/{id}/votes", "vote")
async def discard_votes(call: Call, id: Name) -> Discarded:
    """Takes back all of a user's votes. For the backend."""
    call.caller.require_backend("discard a user's votes")
    total = 0
    while (count := await call.node.writer.submit(votes.discard_some, id)) is not None:
        total += count
    return Discarded(total)
