"""How a request fails."""


class HttpError(Exception):
    """The message goes to the caller. It names the cause and the remedy, and never quotes a review."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field  # the field is the body's, the query's, or a header's name
