"""The usual ways to train on few labels. Each weighs the classes equally, and chooses its setting by macro-F1."""

import re
import tempfile
from pathlib import Path

import fasttext
import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_union

from benchmarks.fasttext_peer import clean

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MINILM_TOKENS = 128  # its authors' setting
FASTTEXT_SETTINGS = [{"epoch": epoch, "maxn": maxn} for epoch in (10, 40) for maxn in (0, 5)]


def logistic_regression(train, truth: np.ndarray, test) -> np.ndarray:
    model = LogisticRegression(class_weight="balanced", max_iter=500, tol=1e-4)
    return GridSearchCV(model, {"C": [0.1, 1, 10, 100]}, scoring="f1_macro", cv=3).fit(train, truth).predict(test)


def tfidf(texts: list[str], truth: np.ndarray, test: list[str]) -> np.ndarray:
    """Word 1-2-grams and character 1-5-grams."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+", preprocessor=spaced)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True, min_df=2)
    features = make_union(words, characters)
    return logistic_regression(features.fit_transform(texts), truth, features.transform(test))


def fasttext_answers(texts: list[str], truth: np.ndarray, test: list[str]) -> np.ndarray:
    """A fifth of the rows choose the epochs, and whether to use character n-grams. Then it trains on all."""
    cut = len(texts) * 4 // 5

    def validated(settings: dict[str, int]) -> float:
        return f1_score(truth[cut:], _fasttext(texts[:cut], truth[:cut], texts[cut:], settings), average="macro")

    return _fasttext(texts, truth, test, max(FASTTEXT_SETTINGS, key=validated))


def _fasttext(texts: list[str], truth: np.ndarray, test: list[str], settings: dict[str, int]) -> np.ndarray:
    # fastText has no class weights, so the rows of rarer classes are repeated.
    by_class = [np.flatnonzero(truth == label) for label in np.unique(truth)]
    rows = np.concatenate([np.resize(each, max(map(len, by_class))) for each in by_class])
    with tempfile.TemporaryDirectory() as scratch:
        lines = (f"__label__{truth[row]} {spaced(texts[row])}\n" for row in np.random.default_rng(0).permutation(rows))
        (path := Path(scratch, "train.txt")).write_text("".join(lines))
        shape = {"wordNgrams": 2, "minn": 2 if settings["maxn"] else 0, "bucket": 500_000, "dim": 32}
        model = fasttext.train_supervised(str(path), lr=1.0, thread=1, verbose=0, **shape, **settings)
    return np.array([int(labels[0].removeprefix("__label__")) for labels in model.predict([*map(spaced, test)])[0]])


def spaced(text: str) -> str:
    """Splits off punctuation, and makes each Chinese character a word."""
    return " ".join(re.sub("([\u3000-\u9fff\uff00-\uffef])", r" \1 ", clean(text)).split())


@torch.inference_mode()
def embed(texts: list[str]) -> np.ndarray:
    """MiniLM's mean over tokens, scaled to length one."""
    from transformers import AutoModel, AutoTokenizer

    from sentiq_classifier.backends.bf16 import has_fast_bf16

    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    model = AutoModel.from_pretrained(MINILM, dtype=torch.bfloat16 if has_fast_bf16() else torch.float32).eval()
    ids = tokenizer(texts, truncation=True, max_length=MINILM_TOKENS)["input_ids"]
    vectors = torch.empty(len(texts), model.config.hidden_size)
    for rows in torch.tensor([len(each) for each in ids]).argsort().split(32):
        batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
        vectors[rows] = (model(**batch).last_hidden_state.float() * batch["attention_mask"][..., None]).sum(dim=1)
    return torch.nn.functional.normalize(vectors).numpy()
