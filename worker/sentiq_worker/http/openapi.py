"""The OpenAPI description of the routes."""

from functools import cache
from importlib.metadata import version
from typing import Any

from sentiq_db.records import MAX_TEXT
from sentiq_worker.core.entries import MAX_DATASET, MAX_ID, MAX_REVISION
from sentiq_worker.core.json_shape import MAX_DEPTH
from sentiq_worker.http.bodies import MAX_BODY_BYTES
from sentiq_worker.http.parsing import MAX_MARKS, MAX_REVIEWS

Schema = dict[str, Any]

ERRORS = {
    400: "The request is malformed. The answer is plain text if it is no valid HTTP, or its URL is over 8 KB.",
    401: "The token is missing or wrong.",
    403: "The service has no token, and the request comes from a web page or names another host.",
    408: "The body did not arrive in time.",
    409: "The dataset holds other classes than the model gives.",
    413: "The request is over a limit.",
    415: "The body's type is not application/json.",
    429: "The queue is full. Send the request again after Retry-After seconds.",
    500: "The model or the database failed on this request.",
    503: "No worker answered, or a server is down. Send the request again after Retry-After seconds.",
}


@cache
def document(needs_token: bool) -> Schema:
    token: Schema = {"security": [{"token": []}]} if needs_token else {}
    errors = {str(status): _error(status, meaning) for status, meaning in ERRORS.items()}
    errors["400"]["content"] |= _text("")["content"]  # aiohttp's own answer
    answers = {"200": _content("One result for each review, in order.", "Results")} | errors
    accepted = {"202": _content('With "wait": false, the reviews are safely accepted.', "Accepted")}
    deleted = [
        {"name": "dataset", "in": "query", "required": True, "schema": DATASET},
        {"name": "id", "in": "query", "required": True, "schema": _list(_key(MAX_ID)) | {"minItems": 1}},
        {"name": "revision", "in": "query", "schema": REVISION, "description": "Delete only up to this revision."},
    ]
    verdicts = {"200": _text("ok"), "503": _text("What is wrong.")}
    paths = {
        "/v1/score": {"post": _operation("score", "Score texts, and store nothing.", answers, token | _body("Texts"))},
        "/v1/reviews": {
            "post": _operation(
                "submit", "Score reviews, and commit them.", answers | accepted, token | _body("Reviews")
            ),
            "delete": _operation("delete", "Delete the labels of reviews.", answers, token | {"parameters": deleted}),
        },
        "/healthz": {"get": _operation("health", "Fails if only a restart can help.", verdicts, {})},
        "/readyz": {"get": _operation("readiness", "Fails if the service cannot take reviews now.", verdicts, {})},
        "/metrics": {
            "get": _operation("metrics", "Prometheus metrics.", {"200": _text("The metrics.")} | errors, token)
        },
    }
    limits = (
        f"A body may have {MAX_BODY_BYTES >> 20} MB, {MAX_REVIEWS:,} reviews, {MAX_MARKS:,} brackets and commas "
        f"outside of strings, and {MAX_DEPTH} levels of nesting. A review that cannot be scored does not fail the "
        "request: its result has `rejected`."
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "sentiq", "version": version("sentiq"), "description": limits},
        "paths": paths,
        "components": {"schemas": SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(name: str, summary: str, responses: Schema, more: Schema) -> Schema:
    return {"operationId": name, "summary": summary, "responses": responses} | more


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(meaning: str, name: str) -> Schema:
    return {"description": meaning, "content": {"application/json": {"schema": _reference(name)}}}


def _body(name: str) -> Schema:
    return {"requestBody": _content(f"The {name.lower()}.", name) | {"required": True}}


def _error(status: int, meaning: str) -> Schema:
    retry = {"headers": {"Retry-After": {"required": True, "schema": {"type": "integer"}}}}
    return _content(meaning, "Error") | (retry if status in (429, 503) else {})


def _text(meaning: str) -> Schema:
    return {"description": meaning, "content": {"text/plain": {"schema": {"type": "string"}}}}


def _field(kind: str | list[str], meaning: str, **rules: Any) -> Schema:
    return {"type": kind, "description": meaning, **rules}


def _key(length: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": length, "pattern": r"^[^\x00]*$"}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items, "maxItems": MAX_REVIEWS}


def _object(*required: str, closed: bool = False, **properties: Schema) -> Schema:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return schema | ({"additionalProperties": False} if closed else {})


DATASET = _key(MAX_DATASET) | {"description": "The name that the ids belong to.", "examples": ["shop"]}
REVISION = _field("integer", "Raise it with each edit. The highest is kept.", minimum=0, maximum=MAX_REVISION)
TEXT = _field("string", "The review.", maxLength=MAX_TEXT, examples=["Great, I love it."])
SCHEMAS = {
    "Texts": _object("texts", closed=True, texts=_list(TEXT)),
    "Reviews": _object(
        *("dataset", "reviews"),
        closed=True,
        dataset=DATASET,
        reviews=_list(_reference("Review")),
        wait=_field("boolean", "If false, answer 202 as soon as the reviews are safe, with no results.", default=True),
    ),
    "Review": _object(
        *("id", "text"),
        id=_field(["string", "integer"], 'Stored as text, so 7 and "7" are one review.', minLength=1, maxLength=MAX_ID),
        text=TEXT,
        revision=REVISION,
        rating=_field("number", "Stars. They are only compared with the label, for a metric."),
    ),
    "Results": _object("results", results=_list(_reference("Result"))),
    "Result": _object(
        dataset=_field("string", "Absent if nothing was stored."),
        id=_field("string", "Absent if nothing was stored."),
        label=_field("string", "The most likely class."),
        confidence=_field("number", "Its probability."),
        decided=_field("boolean", "Whether the label is reliable enough to act on."),
        probabilities=_field("object", "The probability of each class.", additionalProperties={"type": "number"}),
        model=_field("string", "The version of the model that gave the label."),
        topics=_field(
            "object", "With --topics, the sentiment for each topic.", additionalProperties={"type": "string"}
        ),
        rejected=_field("string", "In place of a label, the reason why there is none, such as no_text."),
        detail=_field("string", "Explains the reason."),
        superseded=_field("boolean", "The tables keep another version of the review. Any label here is that one's."),
        deleted=_field("boolean", "After a delete, the review has no label."),
    ),
    "Accepted": _object("accepted", accepted=_field("integer", "The number of reviews.")),
    "Error": _object(
        "error",
        error=_field("string", "The cause and the remedy."),
        field=_field("string", "The field, query parameter or header that is wrong, if one is."),
    ),
}
