"""Carries out the commands of a socket, in order."""

from collections.abc import Awaitable
from contextlib import suppress

from ..content import votes
from ..protocol import messages
from ..protocol.errors import CloseCode, Refusal
from ..protocol.messages import CastVote, Command, Hello, Numbered, Subscribe, Unsubscribe
from ..protocol.names import Channel
from .access.caller import Caller
from .ballots import Ballots
from .session import Session, admit


def execute(session: Session, raw: bytes, binary: bool) -> Awaitable[None] | None:
    """Returns what is left to do. A vote, the commonest command, seldom leaves anything."""
    codec = session.link.format.codec
    try:
        if binary != codec.binary:
            kind = "binary" if codec.binary else "text"
            raise Refusal(
                "invalid_request", f"with the {codec.subprotocol} subprotocol, send {kind} messages"
            )
        command: Command = codec.decode(raw, Command)
    except Refusal as refusal:
        numbered = Numbered()
        with suppress(Refusal):
            numbered = codec.decode(raw, Numbered)
        with suppress(Refusal):
            _spend(session, 1)
        return _refuse(session, numbered, refusal)

    try:
        # A first `hello` counts as a connect.
        if not isinstance(command, Hello) or session.caller:
            _spend(session, len(command.names()) if isinstance(command, Subscribe) else 1)
        if isinstance(command, CastVote):
            (caller := _caller(session)).require("vote")
            if session.host.guard.standings.is_clear(caller):
                return _vote(session, command)
    except Refusal as refusal:
        return _refuse(session, command, refusal)
    return _carry_out(session, command)


async def _carry_out(session: Session, command: Command) -> None:
    try:
        if not isinstance(command, CastVote):
            await _votes_answered(session)
        match command:
            case Hello():
                await _hello(session, command)
            case Subscribe():
                await _subscribe(session, command)
            case Unsubscribe():
                _unsubscribe(session, command)
            case CastVote():
                await session.host.guard.standings.check(_caller(session), writing=True)
                if room := _vote(session, command):
                    await room
    except Refusal as refusal:
        await _refuse(session, command, refusal)


async def _refuse(session: Session, command: Numbered, refusal: Refusal) -> None:
    await _votes_answered(session)
    session.link.send(messages.refusal(command.id, refusal))
    # The commands sent behind a first `hello` counted on it. A failed refresh leaves the old token.
    if isinstance(command, Hello) and not (session.caller and session.caller.user):
        session.link.close(CloseCode.of(refusal), refusal.message)


def _spend(session: Session, count: int) -> None:
    session.host.guard.rates.spend("command", session.caller, session.address, count)


async def _hello(session: Session, command: Hello) -> None:
    guard = session.host.guard
    caller = await guard.caller(command.token, command.acting_as)
    known = session.caller
    # Its subscriptions were made, and are filtered, for the one user.
    if (
        known
        and (known.user, known.viewer) != (caller.user, caller.viewer)
        and (known.user or session.subscribed)
    ):
        raise Refusal("forbidden", "a socket belongs to one user: open another for this token")
    if caller.user and not (known and known.user):
        # Even if the user is refused: one user's flood must not use up the allowance of their neighbours.
        guard.rates.refund_connect(session.address)
        guard.rates.spend("connect", caller, None)
        session.host.require_room(caller)
    session.link.send(messages.reply(command.id))
    session.sign_in(caller)


def _caller(session: Session) -> Caller:
    if session.caller is None:
        raise Refusal("unauthorized", "send `hello` with a token first")
    return session.caller


async def _subscribe(session: Session, command: Subscribe) -> None:
    caller = _caller(session)
    session.subscribe(
        command.id, caller, await admit(session.host.streams, caller, command.names(), command.since)
    )


def _vote(session: Session, command: CastVote) -> Awaitable[None] | None:
    """Does not wait for the commit, so that the votes behind it can share that."""
    ballot = votes.Ballot(_caller(session).actor(), command.target, command.value)
    session.ballots = session.ballots or Ballots(session.link)
    return session.ballots.add(command.id, session.host.writer.submit(votes.cast, ballot))


async def _votes_answered(session: Session) -> None:
    """Keeps replies in the order of their commands."""
    if session.ballots:
        await session.ballots.answered()


def _unsubscribe(session: Session, command: Unsubscribe) -> None:
    for channel in [Channel.parse(name) for name in command.names()]:
        session.unsubscribe(channel.name)
    session.link.send(messages.reply(command.id))
