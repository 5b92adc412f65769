"""A blog that keeps its own articles, mirrors them into Feedline, and signs tokens for its readers.

export FEEDLINE_URL=http://127.0.0.1:8080 FEEDLINE_SECRET=... FLASK_SECRET_KEY=...
flask --app flask_backend run
flask --app flask_backend mirror    # sends whatever Feedline missed while it was away
"""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from feedline.clients import BlockingClient, FeedlineError, sign_token
from flask import Flask, abort, request, session

SECRET = os.environ["FEEDLINE_SECRET"]

app = Flask(__name__)
app.config.from_prefixed_env()
feed = BlockingClient(os.environ["FEEDLINE_URL"], lambda: sign_token(SECRET, "blog", scope="backend"))


def sql(statement, *values):
    with closing(sqlite3.connect("blog.db")) as database, database:
        return database.execute(statement, values).fetchall()


# A deleted article keeps its row, with no body. `mirrored` is the version that Feedline is known to have.
sql("""CREATE TABLE IF NOT EXISTS articles (
    id INTEGER PRIMARY KEY, author, body, created_at, version DEFAULT 1, mirrored DEFAULT 0)""")


def signed_in_user():
    """Your application's own sign-in puts the user in the session."""
    return session.get("user") or abort(401)


def submitted_body():
    """Checked here, so that the blog keeps nothing that Feedline would refuse."""
    body = request.form["body"]
    return body if body.strip() and len(body) <= 40_000 and "\0" not in body else abort(400)


@app.get("/feedline-token")
def feedline_token():
    """The browser may do all but post, since articles go through the blog."""
    token = sign_token(SECRET, signed_in_user(), ttl_seconds=900, can="read vote comment follow")
    return {"token": token}, {"Cache-Control": "no-store"}


@app.post("/articles")
def create_article():
    values = signed_in_user(), submitted_body(), datetime.now(UTC).isoformat()
    [(id,)] = sql("INSERT INTO articles (author, body, created_at) VALUES (?, ?, ?) RETURNING id", *values)
    mirror(id)
    return {"id": id}, 201


@app.route("/articles/<int:id>", methods=["PUT", "DELETE"])
def change_article(id):
    user, body = signed_in_user(), submitted_body() if request.method == "PUT" else None
    change = (
        "UPDATE articles SET body = ?, version = version + 1 WHERE id = ? AND author = ? AND body NOT NULL"
    )
    if not sql(f"{change} RETURNING id", body, id, user):
        abort(404)
    mirror(id)
    return "", 204


def mirror(id):
    """Safe to repeat, since a known `foreign_id` updates its post. A failure leaves the article due."""
    while True:
        [(author, body, created_at, version)] = sql(
            "SELECT author, body, created_at, version FROM articles WHERE id = ?", id
        )
        try:
            if body is None:
                feed.delete_post(f"ext:article-{id}")
            else:
                feed.as_user(author).create_post(body, foreign_id=f"article-{id}", created_at=created_at)
        except FeedlineError as error:
            if error.code != "not_found":
                app.logger.warning("article %s is not mirrored yet: %s", id, error)
                return False
        # If it was changed meanwhile, what was just sent may have overwritten the newer text.
        if sql("UPDATE articles SET mirrored = ? WHERE id = ? RETURNING version", version, id) == [
            (version,)
        ]:
            return True


@app.cli.command("mirror")
def mirror_what_is_due():
    """Run it from cron."""
    failed = [id for (id,) in sql("SELECT id FROM articles WHERE mirrored != version") if not mirror(id)]
    if failed:
        raise SystemExit(f"{len(failed)} articles are still due")
