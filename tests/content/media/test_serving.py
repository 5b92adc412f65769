"""How an image is served, and that a hidden one is not."""

import io

from PIL import Image

from ...support.discussion import comment, community, moderate
from ...support.requests import send
from .support import fetch, form, on_both, picture, post_form, served, stored


@on_both
async def test_an_upload_is_served_by_every_node_and_never_as_a_page(site, deployment):
    content = picture(400)
    answer = await post_form(site, form(content + b"<script>alert(1)</script>"))
    url = answer.json["url"]
    assert (answer.status, answer.json) == (201, {"url": url, "width": 400, "height": 400})
    # A cluster's nodes may be on different machines.
    assert (site.nodes[0].settings.data_dir / "media").exists() == (deployment == "sqlite")

    for _ in site.urls:
        image = await fetch(site, url)
        assert Image.open(io.BytesIO(image.content)).tobytes() == Image.open(io.BytesIO(content)).tobytes()
    assert b"script" not in image.content
    assert (image.headers["Content-Type"], image.headers["X-Content-Type-Options"]) == (
        "image/png",
        "nosniff",
    )
    assert "sandbox" in image.headers["Content-Security-Policy"]
    assert (await fetch(site, url, "HEAD")).headers["Content-Length"] == str(len(image.content))
    assert (await fetch(site, url, headers={"If-None-Match": image.headers["ETag"]})).status == 304
    for other in url.replace(".png", ".gif"), "/v1/media/..%2Ffeedline.db", "/v1/media/":
        assert (await fetch(site, other)).status == 404


@on_both
async def test_a_hidden_posts_images_are_not_named_or_served(site):
    await community(site, "club", "ann", private=True)
    ann, private, held, removed, in_reply = site.client("ann"), *[await stored(site) for _ in range(4)]
    posts = [(await ann.create_post(private, community="club")).id]
    posts += [(await ann.create_post(url)).id for url in (held, removed)]
    reply = await comment(ann, posts[0], in_reply)
    await moderate(site, "post", posts[1], "held")
    await moderate(site, "post", posts[2], "removed")
    await moderate(site, "comment", reply, "removed")

    for path in "/v1/users/ann/posts", *(f"/v1/posts/{post}" for post in posts):
        assert b"/v1/media" not in (await send(site.url, "GET", path, token=site.token("bob"))).content
    assert await served(site, private, held, removed, in_reply) == []
    assert (await fetch(site, removed, token=site.token("ann"))).status == 404
    review = await fetch(site, removed, token=site.token("backend", scope="backend"))
    assert (review.status, review.headers["Cache-Control"]) == (200, "no-store")
    await moderate(site, "post", posts[2], "live")
    assert await served(site, removed) == [removed]


@on_both
async def test_no_other_use_brings_back_a_removed_image(site):
    ann, in_post, in_reply, innocent = site.client("ann"), *[await stored(site) for _ in range(3)]
    post, bobs = (await ann.create_post(in_post)).id, (await site.client("bob").create_post("his")).id
    reply = await comment(ann, bobs, in_reply)
    await comment(ann, bobs, innocent)
    for kind, item in ("comment", reply), ("post", post), ("post", bobs):
        await moderate(site, kind, item, "removed")
    await ann.update_user("ann", bio=f"{in_post} {in_reply} {innocent}")
    assert await served(site, in_post, in_reply, innocent) == [innocent]

    await site.backend().delete_post(post)
    await site.backend().delete_post(bobs)
    assert await served(site, in_post, in_reply, innocent) == [innocent]
