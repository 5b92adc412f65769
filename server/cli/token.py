"""`feedline token`."""

from typing import Any

import click
import msgspec

from ...protocol import limits
from ...protocol.claims import ABILITIES, SCOPES
from ...protocol.models import Name
from .access_flags import audience_flag, issuer_flag
from .options import flag, settings_of, store_flags


@click.command()
@click.argument("user")
@flag("--scope", f"Out of: {' '.join(SCOPES)}.", multiple=True)
@flag("--can", f"All that the holder may do, out of: {' '.join(ABILITIES)}.  [default: all]", multiple=True)
@flag(
    "--channel", "An app channel that the holder may read, such as 'app:news.*'. Repeatable.", multiple=True
)
@flag("--ttl", "How long the token lasts.", type=int, default=24 * 3600, metavar="SECONDS")
@issuer_flag
@audience_flag
@store_flags
def token(
    user: str, scope: tuple[str, ...], can: tuple[str, ...], channel: tuple[str, ...], ttl: int, **flags: Any
) -> None:
    """Print a token for USER, signed with the server's secret."""
    from ...protocol.signing import sign_token
    from ..data_dir import secret_of

    try:
        msgspec.convert(user, Name)
    except msgspec.ValidationError:
        raise click.UsageError(f"USER must have 1 to {limits.NAME_CHARS} characters") from None
    scopes, abilities = _words("--scope", scope, SCOPES), _words("--can", can, ABILITIES)
    parties = {name: flags.pop(name) for name in ("issuer", "audience")}
    secret = secret_of(settings_of(flags))
    click.echo(
        sign_token(secret, user, ttl_seconds=ttl, scope=scopes, can=abilities, channels=channel, **parties)
    )


def _words(name: str, given: tuple[str, ...], known: tuple[str, ...]) -> str | None:
    words = " ".join(given).replace(",", " ").split()
    if unknown := [word for word in words if word not in known]:
        raise click.UsageError(f"{name} takes {', '.join(known)}, not {unknown[0]!r}")
    return " ".join(words) if given else None
