"""FastAPI with fastText, written to be fast: no thread pool, one `predict` a request, and no response model."""

import os
from pathlib import Path

from fastapi import FastAPI, Response
from pydantic import BaseModel
from pydantic_core import to_json

from benchmarks import fasttext_peer

app = FastAPI()
model = fasttext_peer.load(Path(os.environ["FASTTEXT_MODEL"]))
NAMES = {label: label.removeprefix("__label__") for label in model.labels}


class Texts(BaseModel):
    texts: list[str]


@app.post("/v1/score")
async def score(body: Texts) -> Response:
    results = []
    for labels, scores in zip(*model.predict(list(map(fasttext_peer.clean, body.texts)), k=-1), strict=True):
        names, probabilities = [NAMES[label] for label in labels], scores.tolist()
        results.append(
            {
                "label": names[0],
                "confidence": probabilities[0],
                "decided": probabilities[0] >= 0.9,
                "probabilities": dict(zip(names, probabilities)),  # noqa: B905 (strict is slower)
                "model": "fasttext",
            }
        )
    return Response(to_json({"results": results}), media_type="application/json")
