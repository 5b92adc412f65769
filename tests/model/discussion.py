"""Actions on communities, comments, answers, votes and views, and moderation."""

from functools import partial

from feedline.clients import FeedlineError

from ..support import discussion
from ..support.requests import refusal
from . import writing
from .actions import (
    action,
    create_post,
    edit_item,
    flip,
    follow_or_stop,
    new_text,
    roll_back_item,
    some_images,
    some_post,
)
from .model import BACKEND, COMMUNITIES, THREADS, USERS, views_of

FORBIDDEN, MISSING = (403, "forbidden"), (404, "not_found")


@action(8)
async def post_in_community(world):
    author, name = world.pick(USERS), world.pick(COMMUNITIES)
    world.rely_on(author, name)
    content = new_text(world, "post", author) | {"community": name}
    if world.state.shuts_out(author, name):
        assert await refusal(world.client(author).request("POST", "/v1/posts", content)) == FORBIDDEN
    else:
        await create_post(world, author, content)


@action(4)
async def follow_community_or_stop(world):
    pair = world.pick(USERS), world.pick(COMMUNITIES)
    world.claim(pair[0])
    await follow_or_stop(
        world, "community", "followed_communities", pair, world.state.shuts_out(*pair) and FORBIDDEN
    )


@action(4)
async def admit_or_expel(world):
    user, name = pair = world.pick(USERS), world.pick(COMMUNITIES)
    world.claim(user)
    world.rely_on(("token", user))
    method = "DELETE" if pair in world.state.members else "PUT"
    request = world.client(BACKEND).request(method, f"/v1/communities/{name}/members/{user}")
    await world.relate(request, flip("members", pair), [user], views_of(user))


@action(3)
async def change_privacy(world):
    name = world.pick(COMMUNITIES)
    world.claim(name, *USERS)
    world.rely_on(("token", USERS[0]))
    change = {"private": name not in world.state.private}
    request = world.client(BACKEND).request("PUT", f"/v1/communities/{name}", change)
    await world.relate(request, flip("private", name), USERS, views_of(*USERS))


async def _moderate(world, item, status):
    request = world.client(BACKEND).request("PUT", f"{writing.path_of(item)}/status", {"status": status})
    await writing.change(world, request, item, status=status)


@action(4)
async def moderate_post(world):
    hidden = [post for post in world.state.posts.values() if post["status"] != "live"]
    watched = [world.state.post_at(thread) for thread in THREADS]
    post, _ = some_post(world, world.pick([hidden, hidden, watched, None]))
    await _moderate(world, post, world.pick(["held", "removed", *["live"] * 4 * (post in hidden)]))


@action(3)
async def restore_thread(world):
    """Much else needs them to be live."""
    post, _ = some_post(
        world, [post for post in map(world.state.post_at, THREADS) if post["status"] != "live"]
    )
    await _moderate(world, post, "live")


@action(5)
async def accept(world):
    """Or takes it back, or accepts the same again."""
    state = world.state
    answers = [each for id, each in state.comments.items() if state.is_live(id) and not each["parent_id"]]
    answer = world.pick([each for each in answers if state.posts[each["post_id"]]["kind"] == "question"])
    post, actor = some_post(world, [state.posts[answer["post_id"]]])
    chosen = answer["id"] if state.shows(actor, answer["id"]) and world.pick(range(5)) else None
    client, path = world.client(actor), f"{writing.path_of(post)}/accepted"
    if chosen or world.pick([True, False]):
        request = client.request("PUT", path, {"comment_id": chosen})
    else:
        request = client.request("DELETE", path)
    await writing.change(world, request, post, accepted_id=chosen)


def _some_item(world, user):
    """Mostly in a thread that is watched. Returns its post, its id, and whether the user may answer it."""
    state = world.state
    post = world.pick(world.pick([[*state.posts.values()], *([state.post_at(each)] for each in THREADS * 2)]))
    comments = [comment["id"] for comment in state.comments_on(post["id"])]
    item = world.pick(world.pick([[post["id"]], comments or [post["id"]], comments[-2:] or [post["id"]]]))
    world.rely_on(user, post["id"], item)
    return post, item, state.shows(user, item)


def _new_body(world, word, author):
    return " ".join([world.unique(word), *some_images(world, author)])


@action(16)
async def comment(world):
    author = world.pick(USERS)
    post, item, allowed = _some_item(world, author)
    content = {"body": _new_body(world, "comment", author), "parent_id": None if item == post["id"] else item}
    send = partial(world.client(author).request, "POST", f"/v1/posts/{post['id']}/comments", content)
    if allowed:
        await writing.write(world, author, send, content)
    else:
        assert await refusal(send()) == MISSING


@action(14)
async def vote(world):
    voter = world.pick(USERS)
    await cast(world, voter, _some_item(world, voter)[1], world.pick([1, 1, 0, -1]))


@action(3)
async def vote_by_socket(world):
    world.claim(device := world.device_of(voter := world.pick(USERS)))

    async def send(client, item, value):
        if not device.socket:
            return await discussion.vote(client, item, value)
        reply = await device.socket.command("vote", target=item, value=value)
        if not reply["ok"]:
            # A reply has no status, so only its code is put to the test.
            raise FeedlineError(**reply["error"], status=404)

    await cast(world, voter, _some_item(world, voter)[1], world.pick([1, -1]), send)


async def cast(world, voter, item, value, send=discussion.vote):
    world.claim((item, voter))
    request = send(world.client(voter), item, value)
    if world.state.shows(voter, item):
        await request
        await world.record(None, lambda state: state.votes.update({(item, voter): value}))
    else:
        assert await refusal(request) == MISSING


@action(5)
async def view(world):
    """Each viewer counts once, on whichever node."""
    post = _some_item(world, viewer := world.pick(USERS))[0]["id"]
    if (post, viewer) in world.state.views:
        # Or a long run would soon have no new views.
        world.rely_on(post := world.pick([post, world.pick([*world.state.posts])]))
    seconds = world.pick([29, 30])
    request = world.client(viewer).request("POST", f"/v1/posts/{post}/views", {"seconds": seconds})
    if not world.state.fetches(viewer, post):
        assert await refusal(request) == MISSING
        return
    qualifies = world.state.is_live(post) and (seconds >= 30 or world.state.posts[post]["kind"] != "video")
    assert (await request)["qualifies"] == qualifies
    if qualifies:
        await world.record(None, lambda state: state.views.add((post, viewer)))


@action(1)
async def discard_votes(world):
    world.claim(voter := world.pick(USERS))

    def change(state):
        state.votes = {key: value for key, value in state.votes.items() if key[1] != voter}

    await world.client(BACKEND).request("DELETE", f"/v1/users/{voter}/votes")
    await world.record(None, change)


def _some_comment(world, *statuses, among=None):
    """Its author acts on it if they can see it, or else the backend."""
    comments = [each for id, each in world.state.comments.items() if among is None or id in among]
    comment = world.pick([each for each in comments if each["status"] in statuses])
    author = comment["author"]["id"]
    world.rely_on(comment["post_id"], author)
    world.claim(comment["id"])
    return comment, author if world.state.shows(author, comment["id"]) else BACKEND


@action(4)
async def edit_comment(world):
    comment, actor = _some_comment(world, "live", "held")
    await edit_item(world, comment, actor, {"body": _new_body(world, "edit", comment["author"]["id"])})


@action(2)
async def roll_back_comment(world):
    await roll_back_item(world, *_some_comment(world, "live", "held", among=world.state.revisions))


async def deleted_comment(world, request, comment):
    """It stops being accepted."""
    await writing.change(world, request, comment, status="deleted")
    if (post := world.state.posts[comment["post_id"]])["accepted_id"] == comment["id"]:
        await writing.change(world, writing.answered(), post, accepted_id=None)


@action(3)
async def delete_comment(world):
    comment, actor = _some_comment(world, "live", "held", "removed")
    world.claim(*dict(world.state.uses_within(comment["id"])))
    await deleted_comment(world, world.client(actor).request("DELETE", writing.path_of(comment)), comment)


@action(5)
async def moderate_comment(world):
    comment, _ = _some_comment(world, *world.pick([["live"], ["held", "removed"]]))
    await _moderate(world, comment, world.pick({"live", "held", "removed"} - {comment["status"]}))
