"""Who should be notified of what.

The bell rings a little after a write, by what holds then. So someone who was due a notification at every
moment until the next rest must have it, and someone who was at no moment must not.
"""

from typing import NamedTuple

from .model import seq_of, sources_of


class Ring(NamedTuple):
    moment: int
    certain: bool


def _wants(state, user, source, author):
    """True, False, or None if the user's bell is off."""
    notify = state.bells.get((user, source)) if source in state.followed_by(user) else None
    return notify and (notify == "all" or state.has_engaged(user, author))


def _chances(history, user, moment, first):
    """What the event at that moment may bring, and for each way that it can: whether it could, over time."""
    event, state = history[moment].event, history[moment].state
    end = history.rest_after(moment)
    lately = [entry.state for entry in history[history.round_of(moment) : end]]
    if event.type == "post.created" and not event.data["foreign_id"] and event.author != user:
        # A restored post is news only to those who have followed since it first came.
        ever = [entry.state for entry in history[history.round_of(first) : end]]
        ways = [[_wants(each, user, source, event.author) for each in ever] for source in sources_of(event)]
        return ("post", event.item), ways
    if event.type == "comment.created" and event.author != user:
        parent = event.data["parent_id"] or event.post
        return ("reply", event.item), [[each.author_of(parent) == user for each in lately]]
    if event.accepts and event.author != user:
        return ("accepted", event.accepts), [[state.author_of(event.accepts) == user]]
    return None, []


def rings_for(history, user):
    """By (kind, item): when it could first have rung, and whether it must have."""
    rings, first = {}, {}
    for moment, (_, event, state) in enumerate(history):
        if event.type == "post.created":
            first.setdefault(event.item, moment)
        # Erasing a user erases what they were told.
        if state.lives.get(user) != history.state.lives.get(user):
            continue
        key, ways = _chances(history, user, moment, first.get(event.item))
        if any(map(any, ways)):
            heard = [
                entry.state.rings(user, key[1]) for entry in history[moment : history.rest_after(moment)]
            ]
            if any(heard):
                old = rings.get(key, Ring(moment, False))
                # A post that comes again is told only to those whom its announcement had not reached.
                again = event.type == "post.created" and moment != first[event.item]
                certain = not again and all(heard) and any(map(all, ways))
                rings[key] = old._replace(certain=old.certain or certain)
    return rings


def key_of(notification):
    return notification["kind"], notification["comment_id"] or notification["post_id"]


def check_page(history, user, rings, notifications):
    state, keys = history.state, list(map(key_of, notifications))
    shown = {key: ring for key, ring in rings.items() if state.rings(user, key[1])}
    assert len(keys) == len(set(keys)), f"{user} was notified twice"
    assert not set(keys) - set(shown), f"{user} should not have {set(keys) - set(shown)}"
    missed = {key for key, ring in shown.items() if ring.certain} - set(keys)
    assert not missed, f"{user} was not notified of {missed}"
    assert [each["excerpt"] for each in notifications] == [state.item(item)["body"] for _, item in keys]


def check_stream(history, user, rings, notifications, since, heard):
    """`heard` has each message from the position `since` on, and the moment at which it was asked for."""
    order = [seq_of(since), *(seq_of(message["position"]) for message, _ in heard)]
    assert order == sorted(set(order)), f"{user} got notifications twice or out of order"
    for message, asked_at in heard:
        ring = rings.get(key := key_of(message["data"]))
        assert ring, f"{user} should not have {message}"
        states = (entry.state for entry in history[max(ring.moment, asked_at) :])
        assert any(state.rings(user, key[1]) or state.outlasts_hold(key[1]) for state in states), (
            f"{user} was replayed {message}"
        )

    # A notification's id is its place in the log.
    streamed = {message["data"]["id"] for message, _ in heard}
    for each in notifications:
        if int(each["id"]) > seq_of(since) and each["id"] not in streamed:
            assert _was_hidden(history, user, rings, each), f"the stream of {user} missed {each}"


def check_pushes(history, user, rings, notifications, pushed):
    """A crash may repeat one."""
    for each in pushed:
        assert key_of(each) in rings, f"{user} should not have been pushed {each}"
    ids = {each["id"] for each in pushed}
    for each in notifications:
        assert each["id"] in ids or _was_hidden(history, user, rings, each), f"{user} was not pushed {each}"


def _was_hidden(history, user, rings, notification):
    key = key_of(notification)
    return not all(entry.state.rings(user, key[1]) for entry in history[rings[key].moment :])
