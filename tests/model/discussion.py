"""Actions on communities, comments and votes, and moderation."""

from ..support import discussion
from ..support.requests import refusal
from .actions import action, change_post, some_post, write_post
from .model import BACKEND, COMMUNITIES, THREADS, USERS, views_of
from .state import about

FORBIDDEN, MISSING = (403, "forbidden"), (404, "not_found")


def _flip(pairs, pair):
    return lambda state: getattr(state, pairs).symmetric_difference_update({pair})


@action(8)
async def post_in_community(world):
    author, name, body = world.pick(USERS), world.pick(COMMUNITIES), world.unique("post")
    world.rely_on(author, name)
    request = world.client(author).request("POST", "/v1/posts", {"body": body, "community": name})
    if world.state.shuts_out(author, name):
        assert await refusal(request) == FORBIDDEN
    else:
        await write_post(world, request, "post.created", body)


@action(4)
async def follow_community_or_stop(world):
    user, name = pair = world.pick(USERS), world.pick(COMMUNITIES)
    world.claim(user)
    following = pair in world.state.followed_communities
    request = world.client(user).request("DELETE" if following else "PUT", f"/v1/follows/community/{name}")
    if not following and world.state.shuts_out(user, name):
        assert await refusal(request) == FORBIDDEN
    else:
        await world.relate(request, _flip("followed_communities", pair), [user])


@action(4)
async def admit_or_expel(world):
    user, name = pair = world.pick(USERS), world.pick(COMMUNITIES)
    world.claim(user)
    method = "DELETE" if pair in world.state.members else "PUT"
    request = world.client(BACKEND).request(method, f"/v1/communities/{name}/members/{user}")
    await world.relate(request, _flip("members", pair), [user], views_of(user))


@action(3)
async def change_privacy(world):
    name = world.pick(COMMUNITIES)
    world.claim(name, *USERS)
    change = {"private": name not in world.state.private}
    request = world.client(BACKEND).request("PUT", f"/v1/communities/{name}", change)
    await world.relate(request, _flip("private", name), USERS, views_of(*USERS))


@action(4)
async def moderate_post(world):
    hidden = [post for post in world.state.posts.values() if post["status"] != "live"]
    watched = [world.state.post_at(thread) for thread in THREADS]
    post, _, path = some_post(world, world.pick([hidden, hidden, watched, None]))
    status = world.pick(["held", "removed", *["live"] * 4 * (post in hidden)])
    await change_post(
        world, world.client(BACKEND).request("PUT", f"{path}/status", {"status": status}), post, status
    )


def _some_item(world, user):
    """Mostly in a thread that is watched. Returns its post, its id, and whether the user may answer it."""
    state = world.state
    post = world.pick(world.pick([[*state.posts.values()], *([state.post_at(each)] for each in THREADS * 2)]))
    comments = [comment["id"] for comment in state.comments_on(post["id"])]
    item = world.pick(world.pick([[post["id"]], comments or [post["id"]], comments[-2:] or [post["id"]]]))
    world.rely_on(user, post["id"], item)
    return post, item, state.shows(user, item)


def _keep(state, comment):
    state.comments[comment["id"]] = comment


@action(16)
async def comment(world):
    author = world.pick(USERS)
    post, item, allowed = _some_item(world, author)
    content = {"body": world.unique("comment"), "parent_id": None if item == post["id"] else item}
    request = world.client(author).request("POST", f"/v1/posts/{post['id']}/comments", content)
    if not allowed:
        assert await refusal(request) == MISSING
        return

    def event(answer):
        assert content.items() <= answer.items()
        return about("comment.created", post, answer)

    await world.write(request, event, _keep)


@action(14)
async def vote(world):
    voter, value = world.pick(USERS), world.pick([1, 1, 0, -1])
    _, item, allowed = _some_item(world, voter)
    world.claim((item, voter))
    request = discussion.vote(world.client(voter), item, value)
    if allowed:
        await world.write(request, None, lambda state, _: state.votes.update({(item, voter): value}))
    else:
        assert await refusal(request) == MISSING


@action(1)
async def discard_votes(world):
    world.claim(voter := world.pick(USERS))

    def change(state, _):
        state.votes = {key: value for key, value in state.votes.items() if key[1] != voter}

    await world.write(world.client(BACKEND).request("DELETE", f"/v1/users/{voter}/votes"), None, change)


def _some_comment(world, *statuses):
    """Its author acts on it if they can see it, or else the backend."""
    comment = world.pick([each for each in world.state.comments.values() if each["status"] in statuses])
    author = comment["author"]["id"]
    world.rely_on(comment["post_id"], author)
    world.claim(comment["id"])
    client = world.client(author if world.state.shows(author, comment["id"]) else BACKEND)
    return comment, client, f"/v1/comments/{comment['id']}"


async def _change_comment(world, request, comment, **changes):
    post, changed = world.state.posts[comment["post_id"]], comment | changes
    was, now = (post["status"] == each["status"] == "live" for each in (comment, changed))

    def event(answer):
        if now:
            return about("comment.updated" if was else "comment.created", post, answer)
        gone = {name: comment[name] for name in ("id", "foreign_id", "post_id", "parent_id")}
        return about("comment.deleted", post, comment)._replace(data=gone, item=None)

    await world.write(request, event if was or now else None, lambda state, _: _keep(state, changed))


@action(3)
async def edit_comment(world):
    (comment, client, path), body = _some_comment(world, "live", "held"), world.unique("edit")
    await _change_comment(world, client.request("PATCH", path, {"body": body}), comment, body=body)


@action(3)
async def delete_comment(world):
    comment, client, path = _some_comment(world, "live", "held", "removed")
    await _change_comment(world, client.request("DELETE", path), comment, status="deleted")


@action(5)
async def moderate_comment(world):
    comment, _, path = _some_comment(world, *world.pick([["live"], ["held", "removed"]]))
    status = world.pick({"live", "held", "removed"} - {comment["status"]})
    request = world.client(BACKEND).request("PUT", f"{path}/status", {"status": status})
    await _change_comment(world, request, comment, status=status)
