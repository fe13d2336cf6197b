"""The forms that an answer takes."""

import msgspec
from aiohttp import hdrs, web
from multidict import CIMultiDict

from sentiq_worker.http.errors import HttpError

JSON = "application/json"
RETRY = {"Retry-After": "1"}
HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: RETRY, 503: RETRY}

_JSON_HEADERS = CIMultiDict({hdrs.CONTENT_TYPE: JSON, hdrs.SERVER: "sentiq"})
_encode = msgspec.json.Encoder().encode


def json_response(status: int, content: object) -> web.Response:
    return web.Response(status=status, body=_encode(content), headers=_JSON_HEADERS)


def error_response(error: HttpError) -> web.Response:
    field = {} if error.field is None else {"field": error.field}
    response = json_response(error.status, {"error": str(error), **field})
    response.headers.update(HEADERS_BY_STATUS.get(error.status, {}))
    return response


def health_response(reasons: list[str]) -> web.Response:
    """In the same form as a worker's."""
    return (
        web.Response(status=503, text="; ".join(reasons) + "\n", headers=RETRY)
        if reasons
        else web.Response(text="ok\n")
    )
