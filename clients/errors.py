"""The one error that the client raises."""


class FeedlineError(Exception):
    """`code` is the server's error code, or `unreachable` if no Feedline server answered."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        # With all its arguments it survives pickling, as between a task queue's processes.
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"
