"""Whose signatures are accepted: secrets, and the keys of a provider that runs on loopback."""

import asyncio
import hmac
import time

import jwt
import pytest
from aiohttp import web
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from feedline.clients import sign_token
from feedline.protocol.errors import SetupError
from feedline.server.cli.token import token as token_command
from feedline.server.data_dir import accepted_secrets
from feedline.server.node import open_node
from feedline.server.settings import Settings
from feedline.sessions.access import keys
from feedline.sessions.access.settings import AccessSettings
from jwt.utils import base64url_encode

from ..support.requests import send
from ..support.site import SECRET, until
from .test_commands import code_of

NEW_SECRET = "the-secret-that-replaces-the-first-one"


@pytest.fixture
def deployment():
    return "sqlite"


class Key:
    def __init__(self, kid, algorithm="ES256", private=None):
        self.kid, self.algorithm = kid, algorithm
        self.private = private or ec.generate_private_key(ec.SECP256R1())

    def listed(self, private=False, **fields):
        key = self.private if private else self.private.public_key()
        return (
            jwt.get_algorithm_by_name(self.algorithm).to_jwk(key, as_dict=True) | {"kid": self.kid} | fields
        )

    def sign(self, algorithm=None, **header):
        claims = {"sub": "ann", "exp": time.time() + 600}
        header = {name: value for name, value in ({"kid": self.kid} | header).items() if value}
        return jwt.encode(claims, self.private, algorithm or self.algorithm, header)


class Provider:
    def __init__(self):
        self.keys, self.fetches, self.fault = [], 0, None
        self.answering = asyncio.Event()
        self.answering.set()

    async def answer(self, request):
        self.fetches += 1
        await self.answering.wait()
        return web.Response(**self.fault) if self.fault else web.json_response({"keys": self.keys})


@pytest.fixture
async def provider(aiohttp_server):
    provider, app = Provider(), web.Application()
    app.router.add_get("/keys", provider.answer)
    provider.access = AccessSettings(jwks_url=str((await aiohttp_server(app)).make_url("/keys")))
    return provider


async def status(site, token):
    return (await send(site.url, "GET", "/v1/home", token=token)).status


@pytest.mark.filterwarnings("ignore::jwt.InsecureKeyLengthWarning")
async def test_each_listed_key_works_with_its_own_algorithm_alone(start_site, provider):
    rs = Key("rs", "RS256", rsa.generate_private_key(65537, 2048))
    good = [rs, Key("es"), Key("ed", "EdDSA", ed25519.Ed25519PrivateKey.generate())]
    short, leaked, other_use = (
        Key("short", "RS256", rsa.generate_private_key(65537, 1024)),
        Key("d"),
        Key("enc"),
    )
    provider.keys = [
        *(
            {},
            {"kty": "RSA"},
            {"kty": "EC", "alg": []},
            {"kty": "EC", "x": 1, "y": 1},
            {"kty": "oct", "alg": "none"},
        ),
        {"kty": "oct", "kid": "oct", "k": base64url_encode(NEW_SECRET.encode()).decode()},
        *(short.listed(), leaked.listed(private=True), other_use.listed(use="enc")),
        *(key.listed() for key in good),
    ]
    site = await start_site(access=provider.access)
    for token in site.token("ann"), *(key.sign() for key in good), rs.sign(kid=None):
        assert await status(site, token) == 200
        assert (await (await site.socket()).command("hello", token=token))["ok"]

    public = rs.private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    signed = jwt.encode({"sub": "ann", "exp": 9e9}, SECRET, headers={"kid": "rs"}).rpartition(".")[0]
    for token in [
        f"{signed}.{base64url_encode(hmac.digest(public, signed.encode(), 'sha256')).decode()}",
        jwt.encode({"sub": "ann", "exp": 9e9}, NEW_SECRET, headers={"kid": "oct"}),
        jwt.encode({"sub": "ann", "exp": 9e9}, None, "none", {"kid": "rs"}),
        base64url_encode(b'{"alg":[],"kid":"rs"}').decode() + ".e30.",
        *(rs.sign("PS256"), rs.sign(kid="es"), Key("es").sign()),
        *(key.sign() for key in (short, leaked, other_use)),
    ]:
        assert await status(site, token) == 401, token


async def test_a_new_key_works_at_once_and_unknown_keys_share_one_fetch(start_site, provider, monkeypatch):
    monkeypatch.setattr(keys, "_PAUSE_SECONDS", 600)
    old, new, stranger = Key("old"), Key("new"), Key("?")
    provider.keys = [old.listed()]
    site, old_token = await start_site(access=provider.access), old.sign()
    await until(lambda: site.nodes[0].guard.tokens.key_set.keys)
    assert await status(site, old_token) == 200

    provider.keys = [new.listed()]
    provider.answering.clear()
    sockets = [await site.socket() for _ in range(20)]
    tokens = [new.sign(), *(stranger.sign(kid=str(n)) for n in range(19))]
    hellos = asyncio.gather(*(s.command("hello", token=t) for s, t in zip(sockets, tokens, strict=True)))
    await until(lambda: provider.fetches == 2)
    # The fetch holds up nobody else.
    assert await status(site, old_token) == 200
    provider.answering.set()

    assert [reply["ok"] for reply in await hellos] == [True] + [False] * 19
    for token in old_token, *tokens[1:]:
        assert await status(site, token) == 401
    assert provider.fetches == 2


async def test_keys_outlast_an_outage_and_a_withdrawn_one_stops(start_site, provider, monkeypatch):
    monkeypatch.setattr(keys, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(keys, "_REFRESH_SECONDS", 0.01)
    key, provider.fault = Key("k"), {"status": 500}
    provider.keys = [key.listed()]
    site, token = await start_site(access=provider.access), key.sign()
    key_set, socket = site.nodes[0].guard.tokens.key_set, await site.socket()
    assert code_of(await socket.command("hello", token=token)) == "unavailable"
    assert await socket.closed() == 4003

    for fault in [
        {"text": "<html>"},
        {"text": '{"keys": 1}'},
        {"text": '{"keys": []}' + " " * 300_000},
        {"status": 302, "headers": {"Location": "/keys"}},
    ]:
        provider.fault = None
        await until(lambda: not key_set.failing)
        provider.fault = fault
        await until(lambda: key_set.failing)
        assert (await status(site, token), await status(site, Key("other").sign())) == (200, 503)

    provider.keys, provider.fault = [], None
    await until(lambda: not key_set.keys)
    assert await status(site, token) == 401


async def test_issuer_audience_and_time_of_issue(start_site):
    site = await start_site(access=AccessSettings(issuer="https://id.example", audience="feeds"))
    right = {"sub": "ann", "exp": 9e9, "iss": "https://id.example", "aud": ["other", "feeds"]}
    for change, cause in [
        *(({"iss": value}, "iss") for value in (None, "https://id.exampl", "https://id.example/")),
        *(({"aud": value}, "aud") for value in (None, "feed", ["other"])),
        *(({"iat": value}, "iat") for value in (time.time() * 1000, "now")),
    ]:
        token = jwt.encode({name: value for name, value in (right | change).items() if value}, SECRET)
        answer = await send(site.url, "GET", "/v1/home", token=token)
        assert answer.status == 401 and cause in answer.json["error"]["message"].lower(), change

    variables = {"FEEDLINE_SECRET": SECRET, "FEEDLINE_ISSUER": right["iss"], "FEEDLINE_AUDIENCE": "feeds"}
    printed = CliRunner().invoke(token_command, ["ann"], env=variables).output.strip()
    assert await status(site, printed) == await status(site, jwt.encode(right, SECRET)) == 200


async def test_a_secret_is_replaced_one_node_at_a_time(postgres, monkeypatch):
    monkeypatch.setattr("feedline.server.membership._PATIENCE_SECONDS", 0)
    database = postgres.new_database()

    def node(secret, second=None):
        return open_node(Settings(database=database, secret=secret, access=AccessSettings(second)))

    async with node(SECRET, NEW_SECRET) as both:
        for secret in SECRET, NEW_SECRET:
            assert (await both.guard.caller(sign_token(secret, "ann"))).user == "ann"
        async with node(SECRET):
            with pytest.raises(SetupError, match="FEEDLINE_SECOND_SECRET"):
                async with node(NEW_SECRET):
                    pass
        async with node(NEW_SECRET) as renewed:
            with pytest.raises(Exception, match="not signed with this server's secret"):
                await renewed.guard.caller(sign_token(SECRET, "ann"))


@pytest.mark.parametrize(
    ("weak", "cause"),
    [
        ("x" * 31, "at least 32 bytes"),
        ("\udcff" * 32, "random text"),
        (f"-----BEGIN PUBLIC KEY-----\n{'A' * 64}\n-----END PUBLIC KEY-----", "--jwks-url"),
    ],
    ids=["short", "not text", "a public key"],
)
def test_a_weak_secret_is_refused(weak, cause):
    with pytest.raises(SetupError, match=f"FEEDLINE_SECRET .*{cause}"):
        accepted_secrets(Settings(secret=weak))
    with pytest.raises(SetupError, match=f"FEEDLINE_SECOND_SECRET .*{cause}"):
        accepted_secrets(Settings(secret=SECRET, access=AccessSettings(weak)))
