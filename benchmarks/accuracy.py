"""The accuracy of a model that a user trains, beside the usual choices: python -m benchmarks.accuracy"""

import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks import fasttext_peer
from sentiq_classifier.backends.runner import Runner
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.settings import ReadOptions, Settings
from sentiq_trainer.training.examples import prepare
from sentiq_trainer.training.fit import fit
from sentiq_trainer.training.processes import ProcessGroup

LANGUAGES = {"fr": "fr-allocine", "tr": "tr-products", "zh": "zh-hotels"}


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--seeds", default=5, help="The test parts are small, so the mean is over several splits.")
def main(data: Path, seeds: int) -> None:
    """The MLP, fastText and TF-IDF on the same splits. Each peer's setting is chosen on the validation rows."""
    click.echo("| Set | MLP | fastText | TF-IDF, logistic regression |\n|---|---:|---:|---:|")
    for language, name in LANGUAGES.items():
        corpus = read_corpus([data / f"{name}.parquet"], ReadOptions())
        results = np.mean(
            [
                _one_split(corpus, Settings("mlp", language=language, seed=seed, from_scratch=True))
                for seed in range(seeds)
            ],
            axis=0,
        )
        click.echo(f"| {name} | {' | '.join(f'{result:.1%}' for result in results)} |")


def _one_split(corpus, settings: Settings) -> list[float]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    examples = prepare(corpus, settings)
    fitted, truth = fit(examples, settings, ProcessGroup()), [corpus.classes[rows] for rows in examples.split]
    ours = Runner(fitted.network, fitted.config).score(corpus.texts[examples.split.test]).classes
    # The peers get our tokens: their own do not cut Chinese at all.
    texts = [[" ".join(fitted.network.tokenizer.spell(text)) for text in corpus.texts[rows]] for rows in examples.split]

    def best(answers) -> float:
        """`answers` has each setting's, for the validation and the test rows."""
        return float((max(answers, key=lambda pair: (pair[0] == truth[1]).sum())[1] == truth[2]).mean())

    def fasttext(epochs: int) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as scratch:
            model = fasttext_peer.train(texts[0], truth[0], Path(scratch), epochs=epochs)
        return [
            np.array([int(labels[0][-1]) for labels in fasttext_peer.predict(model, part)[0]]) for part in texts[1:]
        ]

    tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+").fit(texts[0])
    train, *held_out = map(tfidf.transform, texts)
    linear = (LogisticRegression(C=c, max_iter=300).fit(train, truth[0]) for c in (1, 10, 100))
    return [
        (ours == truth[2]).mean(),
        best(map(fasttext, (10, 50))),
        best([*map(model.predict, held_out)] for model in linear),
    ]


if __name__ == "__main__":
    main()
