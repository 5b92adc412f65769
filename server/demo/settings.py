"""What the demo takes of its settings. It may be started in a real server's environment."""

from dataclasses import replace

from ..settings import Settings

# These say how it serves and whom, and name no place that sample data could go to. Any other setting,
# and so one that is added later, keeps its default.
TAKEN = frozenset(
    {
        "host",
        "port",
        "data_dir",
        "access",
        "metrics_token",
        "public",
        "allow_origin",
        "edge_seconds",
        "bell_window_seconds",
        "notification_days",
        "celebrity_threshold",
        "retention_seconds",
        "view_window_seconds",
        "video_view_seconds",
        "view_retention_days",
        "max_daily_views",
        "max_daily_views_of_post",
        "max_upload_bytes",
        "max_image_pixels",
        "heartbeat_seconds",
        "patience_seconds",
        "max_connections",
        "max_lag_seconds",
        "drain_seconds",
        "drain_delay_seconds",
    }
)


def kept_apart(given: Settings) -> Settings:
    taken = {name: getattr(given, name) for name in TAKEN}
    # It signs its own tokens, which name no issuer or audience.
    access = replace(given.access, jwks_url=None, issuer=None, audience=None)
    return replace(Settings(**taken), data_dir=given.data_dir / "demo", access=access)
