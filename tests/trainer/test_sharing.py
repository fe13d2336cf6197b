"""A model folder holds no review text, and does not say where its data is."""

import base64
import re
import shutil

import numpy as np
import pytest
import sqlalchemy as sa

from sentiq_classifier.models.weights import read_weights
from sentiq_classifier.storage.folder import locate, read_config, read_network
from sentiq_classifier.text.ngrams import ngram_keys
from tests import toy
from tests.trainer.test_inputs import create_reviews

# Twenty customers each repeat something private, and five of their reviews were exported many times.
PRIVATE = [
    (f"{text} mail zqxwombat{at}@example.org " + f"quibbleworth{at} " * 6, label)
    for at, (text, label) in enumerate(toy.reviews(20, seed=1))
]
ROWS = toy.reviews(150) + PRIVATE + PRIVATE[:5] * 6


def contents(folder):
    """Every file's name and bytes, and the plots inside the report."""
    found = b"\n".join(path.name.encode() + path.read_bytes() for path in folder.rglob("*") if path.is_file())
    page = (folder / "report.html").read_text()
    return (found + b"".join(map(base64.b64decode, re.findall('base64,([^"]+)', page)))).lower()


def assert_holds_no_text(folder, *secrets):
    content = contents(folder)
    texts = [text.encode() for text, _ in ROWS if len(text) > 30]
    assert [each for each in (*secrets, b"zqxwombat", b"quibbleworth", *texts) if each in content] == []


@pytest.mark.parametrize("options", [["--arch", "mlp", "--pdf"], ["--from-scratch", "--epochs", "1"]])
def test_no_review_can_be_read_or_rebuilt_from_a_model(trainer, tmp_path, options):
    (tmp_path / "acme-private").mkdir()
    trainer("train", toy.write(tmp_path / "acme-private/a.csv", ROWS), "--out", "model", *options)
    folder = tmp_path / "model"
    assert_holds_no_text(folder, b"acme-private", str(tmp_path).lower().encode())
    # With the hashes of its runs of words, a review could be guessed one word after another.
    tokens = read_network(folder, read_config(folder)).tokenizer.tokenize(
        [f"mail zqxwombat{at}@example.org quibbleworth{at}" for at in range(20)]
    )
    runs, counts = np.unique(ngram_keys(tokens)[:, 1:], return_counts=True)
    own, shipped = runs[counts == 1], read_weights(locate("transformer"))[1]
    assert len(own) >= 40
    assert np.isin(np.setdiff1d(own, shipped), read_weights(folder)[1]).sum() == 0


def test_a_model_does_not_name_its_database_or_the_folder_of_its_base(trainer, tmp_path, postgres_url, tiny_base):
    create_reviews(postgres_url, [(text, 5 if label == "positive" else 1) for text, label in ROWS])
    url = sa.make_url(postgres_url)
    base = shutil.copytree(tiny_base, tmp_path / "acme-private/base")
    source = "--source", postgres_url, "--table", "reviews"
    result = trainer("train", *source, "--arch", "encoder", "--base", base, "--epochs", 1, "--out", "model")
    assert url.password not in result.output
    assert_holds_no_text(
        tmp_path / "model", url.password.lower().encode(), b"acme-private", b"postgres", url.database.lower().encode()
    )
