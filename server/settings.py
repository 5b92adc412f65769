"""A node's settings.

server/cli/ gives most a flag and an environment variable, and secrets only a variable. `probe_seconds` and
`supervisor` have neither.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..protocol.errors import SetupError
from ..sessions.access.settings import AccessSettings


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8080
    data_dir: Path = Path("feedline-data")
    database: str | None = None
    redis: str | None = None
    lanes: int = 4
    workers: int = 1
    role: Literal["all", "sessions", "background"] = "all"
    metrics_token: str | None = None
    secret: str | None = None
    access: AccessSettings = field(default_factory=AccessSettings)
    public: bool = False
    allow_origin: tuple[str, ...] = ()
    edge_seconds: int = 10
    purge_url: str | None = None
    gate_url: str | None = None
    push_url: str | None = None
    bell_window_seconds: float = 600
    notification_days: int = 30
    webhook_secret: str | None = None
    public_url: str | None = None
    # None leaves the value that the database holds.
    celebrity_threshold: int | None = None
    retention_seconds: float = 7 * 24 * 3600
    view_window_seconds: float = 15 * 60
    video_view_seconds: float = 30
    view_retention_days: int = 30
    max_daily_views: int = 5_000
    max_daily_views_of_post: int = 24
    media_dir: Path | None = None
    s3_url: str | None = None
    s3_region: str = "us-east-1"
    s3_key_id: str | None = None
    s3_secret_key: str | None = field(default=None, repr=False)
    max_upload_bytes: int = 10 * 2**20
    max_image_pixels: int = 60_000_000
    heartbeat_seconds: float = 20
    patience_seconds: float = 60
    probe_seconds: float = 5
    max_connections: int | None = None
    max_lag_seconds: float = 1
    drain_seconds: float = 15
    drain_delay_seconds: float = 0
    # No flag: an id that the workers on one port share.
    supervisor: str | None = None

    @property
    def database_place(self) -> Path | str:
        """A SQLite file, or a PostgreSQL URL."""
        if self.database is None:
            return self.data_dir / "feedline.db"
        if self.database.startswith("sqlite:///"):
            return Path(self.database.removeprefix("sqlite:///"))
        if self.database.startswith(("postgresql://", "postgres://")):
            return self.database
        raise SetupError("--database must be a postgresql:// URL, or sqlite:/// and a path")
