"""Accepted answers, reputation and vote rings."""

from ...content import answers
from ...protocol.models import Name, Page, Paging, Post, Reference
from ...protocol.questions import Acceptance, ReputationEntry, Ring, RingPaging
from .call import Call
from .routes import Routes

routes = Routes()


@routes("PUT", "/v1/posts/{id}/accepted", "post")
async def accept_answer(call: Call, id: Reference, body: Acceptance) -> Post:
    """Accepts an answer to the caller's question, in place of any other."""
    choice = answers.Choice(call.caller.actor(), id, body.comment_id)
    return await call.node.writer.submit(answers.accept, choice)


@routes("DELETE", "/v1/posts/{id}/accepted", "post")
async def unaccept_answer(call: Call, id: Reference) -> None:
    """Leaves the caller's question with no accepted answer."""
    await call.node.writer.submit(answers.accept, answers.Choice(call.caller.actor(), id, None))


@routes("GET", "/v1/users/{id}/reputation", "read")
async def list_reputation(call: Call, id: Name, query: Paging) -> Page[ReputationEntry]:
    """The caller's ledger, latest first. The backend may read anyone's."""
    if id != call.caller.require_user():
        call.caller.require_backend("read another user's ledger")
    return await call.node.reputations.ledger(id, query)


@routes("GET", "/v1/rings", "read")
async def list_rings(call: Call, query: RingPaging) -> Page[Ring]:
    """The vote rings that were found, latest first. For the backend and operators."""
    if not call.caller.is_backend:
        call.caller.require_ops()
    return await call.node.reputations.rings(query)
