"""What a node keeps on its own disk: the secret, and the claim on a SQLite file."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from jwt import InvalidKeyError
from jwt.algorithms import HMACAlgorithm

from ..protocol.errors import SetupError
from .settings import Settings

# HS256 with a shorter key can be guessed from one token (RFC 7518, section 3.2).
_MIN_SECRET_BYTES = 32


def secret_of(settings: Settings) -> str:
    if settings.secret is not None:
        secret, origin = settings.secret, "FEEDLINE_SECRET"
    elif isinstance(settings.database_place, Path):
        secret, origin = stored_secret(settings.data_dir), settings.data_dir / "secret"
    else:
        raise SetupError("with PostgreSQL, set FEEDLINE_SECRET to the same value on every node")
    return _checked(secret, origin)


def accepted_secrets(settings: Settings) -> list[str]:
    second = settings.access.second_secret
    return [secret_of(settings), *([_checked(second, "FEEDLINE_SECOND_SECRET")] if second else [])]


def _checked(secret: str, origin: object) -> str:
    try:
        key = HMACAlgorithm(HMACAlgorithm.SHA256).prepare_key(secret)
    except (InvalidKeyError, UnicodeError):
        raise SetupError(f"{origin} must be random text: for a provider's keys, use --jwks-url") from None
    if len(key) < _MIN_SECRET_BYTES:
        raise SetupError(f"{origin} must hold at least {_MIN_SECRET_BYTES} bytes: try `openssl rand -hex 32`")
    return secret


def stored_secret(data_dir: Path) -> str:
    path = data_dir / "secret"
    with _named_failures(path):
        if not path.exists():
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Linking shows the file whole or not at all, so commands that race agree on one secret.
            with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
                print(secrets.token_hex(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text(encoding="utf-8-sig").strip()


def prepared(place: Path | str) -> Path | str:
    if isinstance(place, Path):
        with _named_failures(place):
            place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Locks are named after the file, so every way of naming it must come to the same.
            return place.resolve()
    return place


@contextmanager
def sole_server(place: Path | str) -> Generator[None]:
    """The lock goes when the process does, however it ends."""
    if not isinstance(place, Path):
        yield
        return

    with _named_failures(place):
        lock = place.with_name(place.name + ".server-lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"another server is using {place}: stop it, or give another --data-dir"
            ) from None
        yield


@contextmanager
def _named_failures(path: Path) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"cannot use {path}: {error.strerror}") from None
