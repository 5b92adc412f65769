"""The one error that the client raises."""


class FeedlineError(Exception):
    """`code` is the server's error code, or `unreachable` if no Feedline server answered."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
