"""A process's log: one JSON object a line, on standard error."""

import json
import logging
import re
from datetime import UTC, datetime

# Feedline logs no token, but a library's error may quote a request. A JWT begins with `{"` in base64.
_TOKEN = re.compile(r"eyJ[\w.-]{16,}")
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonLines(logging.Formatter):
    """What a call gives as `extra` becomes fields."""

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        fields |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            fields["error"] = self.formatException(record.exc_info)
        return _TOKEN.sub("[token]", json.dumps(fields, default=str))


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)


def record_routine() -> None:
    """A server also logs its start, its drain and what operators do."""
    logging.getLogger("feedline").setLevel(logging.INFO)
