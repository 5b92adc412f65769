import json
import time

import jwt
from feedline.protocol.claims import ABILITIES

from ...support.requests import refusal, send
from ...support.site import SECRET

FORBIDDEN = 403, "forbidden"
LATER = time.time() + 86_400


def signed(secret=SECRET, algorithm="HS256", **claims):
    """`...` leaves a claim out."""
    claims = {name: value for name, value in ({"sub": "ann", "exp": LATER} | claims).items() if value != ...}
    return jwt.api_jws.encode(json.dumps(claims).encode(), secret, algorithm)


async def test_bad_tokens_are_refused_with_the_cause(site):
    for token, code, cause in [
        (None, "unauthorized", "token is needed"),
        ("nonsense", "invalid_token", "segments"),
        (signed(None, "none"), "invalid_token", "alg"),
        (signed(SECRET * 2, "HS512"), "invalid_token", "alg"),
        (signed(SECRET[::-1]), "invalid_token", "secret"),
        (signed(exp=time.time() - 1), "token_expired", "expired"),
        (signed(exp=float("nan")), "token_expired", "expired"),
        (signed(exp=...), "invalid_token", "exp"),
        (signed(exp="tomorrow"), "invalid_token", "exp"),
        (signed(exp=10**400), "invalid_token", "exp"),
        (signed(nbf=LATER), "invalid_token", "nbf"),
        (signed(nbf=[]), "invalid_token", "nbf"),
        (signed(nbf=float("inf")), "invalid_token", "nbf"),
        *((signed(sub=sub), "invalid_token", "sub") for sub in (..., "", 7, "a\0", "x" * 256)),
        (signed(sub="\ud800"), "invalid_token", "UTF-8"),
        (signed(scope=1), "invalid_token", "scope"),
        (signed(can={}), "invalid_token", "can"),
        (signed(channels=[1]), "invalid_token", "channels"),
    ]:
        answer = await send(site.url, "GET", "/v1/home", token=token)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), cause
        assert answer.json["error"]["code"] == code
        assert cause in answer.json["error"]["message"].lower() or cause in answer.json["error"]["message"]


async def test_tokens_as_identity_providers_write_them(site):
    ahead = time.time() + 5
    for claims in (
        {"iat": ahead, "nbf": ahead},
        {"aud": "app", "iss": "x", "jti": 1},
        {"can": ["read", "fly"]},
    ):
        assert (await send(site.url, "GET", "/v1/home", token=signed(**claims))).status == 200, claims


async def test_a_remembered_token_still_expires(site, monkeypatch):
    ann = site.client("ann", ttl_seconds=60)
    await ann.home()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: LATER)
        assert await refusal(ann.home()) == (401, "token_expired")


async def test_can_lists_all_that_the_holder_may_do(site):
    for ability, action in [
        ("read", lambda client: client.home()),
        ("post", lambda client: client.create_post("x")),
        ("post", lambda client: client.publish("app:x", 1)),
        ("follow", lambda client: client.follow("bob")),
        ("follow", lambda client: client.block("cy")),
        ("follow", lambda client: client.mute("cy")),
        ("profile", lambda client: client.update_user("backend", name="B")),
    ]:
        others = " ".join(other for other in ABILITIES if other != ability)
        assert await refusal(action(site.backend(can=others))) == FORBIDDEN
        assert await refusal(action(site.backend(can=""))) == FORBIDDEN
        await action(site.backend(can=ability))


async def test_only_the_backend_acts_for_others(site):
    post = await site.backend("ann").create_post("for ann")
    assert post.author.id == "ann"
    assert await refusal(site.backend("bob").delete_post(post.id)) == FORBIDDEN

    for scope in None, "ops", "backends":
        bob = site.client("bob", scope=scope)
        assert await refusal(site.client("bob", scope=scope, acting_as="ann").home()) == FORBIDDEN
        assert await refusal(bob.publish("app:x", 1)) == FORBIDDEN
        assert await refusal(bob.update_user("ann", name="x")) == FORBIDDEN
        assert await refusal(bob.create_post("x", foreign_id="1")) == FORBIDDEN
        assert await refusal(bob.create_post("x", created_at="2020-01-01T00:00:00Z")) == FORBIDDEN
        assert await refusal(bob.edit_post(post.id, body="x")) == FORBIDDEN
        assert await refusal(bob.delete_post(post.id)) == FORBIDDEN
    await site.client("bob", scope="ops backend").delete_post(post.id)


async def test_channels_names_the_app_channels_that_may_be_read(site):
    socket = await site.socket("ann", channels=["app:orders.42", "app:news.*"])
    allowed = ["app:orders.42", "app:news.eu"]
    for channel in [*allowed, "app:orders.421", "app:ordersX42", "app:news", "app:*", "all"]:
        assert (await socket.command("subscribe", channel=channel))["ok"] == (channel in allowed), channel


async def test_on_a_public_site_the_signed_out_only_read(start_site):
    site = await start_site(public=True)
    post, nobody = await site.client("ann").create_post("x"), site.client()

    assert await nobody.post(post.id) == post
    assert (await nobody.posts_by("ann")).items == [post]
    assert (await nobody.request("GET", "/v1/users/ann/followers"))["items"] == []
    for call in [
        nobody.home(),
        nobody.create_post("x"),
        nobody.delete_post(post.id),
        nobody.follow("ann"),
        nobody.update_user("ann", name="x"),
        nobody.publish("app:x", 1),
        nobody.request("GET", "/v1/blocks"),
        nobody.request("GET", "/v1/events?channel=app:x"),
        site.client(acting_as="ann").post(post.id),
    ]:
        assert await refusal(call) == (401, "unauthorized")
    assert (await send(site.url, "GET", f"/v1/posts/{post.id}", token="bad")).status == 401
