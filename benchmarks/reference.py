"""The reference Transformer on one core, beside the same network run plainly."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import scoring
from benchmarks.harness import Line, Options, isolated, measure, rate
from benchmarks.matrix_limit import against_limit
from benchmarks.reviews import stream


def lines(options: Options) -> Iterator[Line]:
    folder, rows = options.scratch / "reference", options.rows or 512
    isolated(write_model, options.data, folder)
    work = options.data, "long", rows
    ours = measure("", scoring.ours, folder, *work, cores=1)
    onnx = measure("ONNX Runtime", scoring.plain, folder, *work, True, cores=1)
    yield Line("score, reference Transformer, long", ours, onnx, 2, "the peer starts from token ids")
    yield against_limit("score, reference Transformer, long", ours, folder, *work)
    loop = measure("padded loop", padded_loop, folder, options.data, min(rows, 256), cores=1)
    yield Line("score, reference Transformer, long", ours, loop, 15)
    ours, loop = (measure("padded loop", epoch, options.data, min(rows, 192), plainly) for plainly in (False, True))
    yield Line("train, reference Transformer", ours, loop, 3)


def set_up(data: Path, rows: int | None = None):
    from sentiq_trainer.data.corpus import read_corpus
    from sentiq_trainer.settings import ReadOptions, Settings
    from sentiq_trainer.training.examples import prepare
    from sentiq_trainer.training.processes import ProcessGroup
    from sentiq_trainer.training.recipes.transformer import reference_transformer_recipe

    corpus = read_corpus([data / "imdb-train.parquet"], ReadOptions())
    recipe = reference_transformer_recipe(prepare(corpus, Settings(preset="reference")), Settings(), ProcessGroup())
    return recipe, prepare(corpus, Settings(preset="reference", rows=rows)), ProcessGroup()


def write_model(data: Path, folder: Path) -> None:
    """With its full vocabulary, and its first weights: training them would not change the time."""
    from sentiq_classifier.config import ModelConfig
    from sentiq_classifier.storage.folder import write_config

    recipe, examples, _ = set_up(data)
    folder.mkdir(exist_ok=True)
    recipe.network.save(folder)
    write_config(folder, ModelConfig(labels=examples.corpus.labels, language="en", network=recipe.config))


def padded_loop(folder: Path, data: Path, rows: int) -> float:
    """Batches of 64 as they arrive, with the attention matrix written out."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    from benchmarks.torch_peers import Plain, as_they_arrive
    from sentiq_classifier import load

    network = load(folder).network
    batches = as_they_arrive(network.encode(list(stream(data, "long", rows))).inputs)
    with torch.inference_mode(), sdpa_kernel(SDPBackend.MATH):
        return rate(rows, lambda: [Plain(network)(*batch) for batch in batches])


def epoch(data: Path, rows: int, plainly: bool) -> float:
    """The plain loop gets ready token ids, and fused attention."""
    import torch

    from benchmarks.torch_peers import Plain, as_they_arrive
    from sentiq_trainer.training.loop import TrainingLoop

    recipe, examples, processes = set_up(data, rows)
    train = examples.split.train
    passage = recipe.network.encode(examples.corpus.texts[train]).inputs
    if not plainly:
        return rate(rows, TrainingLoop(recipe, examples, processes, seed=0).train_epoch)

    def loop() -> None:
        model, optimizer = Plain(recipe.network).train(), recipe.optimizer
        for batch, truth in zip(
            as_they_arrive(passage), torch.from_numpy(examples.targets[train]).split(64), strict=True
        ):
            sums = model(*batch)
            torch.nn.functional.cross_entropy(sums[:, 1:] / sums[:, :1], truth).backward()
            optimizer.step()
            optimizer.zero_grad()

    return rate(rows, loop)
