"""`make gpu` runs these. They need no data, no servers and no fixture from conftest.py."""

import gc
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import torch

from sentiq_classifier import ModelError, load
from sentiq_classifier.device import gpu_memory, select_device
from tests import toy

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")]

TEXTS = [" ".join(text for text, _ in toy.reviews(random.Random(seed).randint(1, 60), seed)) for seed in range(3000)]
TEXTS += ["", "\0", "half \ud83d", "很好用", "a good film. " * 12_000]


@pytest.fixture
def limit_memory():
    def limit(spare):
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + spare) / gpu_memory("cuda:0")[1])

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


def assert_agrees_with_the_cpu(model, backend, texts=TEXTS):
    scorer = load(model, select_device(0))
    scores, expected = scorer.score(texts), load(model).score(texts)
    assert scorer.backend.name == backend
    assert (scores.classes == expected.classes).mean() >= 0.999
    np.testing.assert_allclose(scores.probabilities, expected.probabilities, atol=0.02)
    return scores


@pytest.mark.parametrize(("name", "backend"), [("mlp", "fp32"), ("transformer", "fp16")])
def test_the_shipped_models_agree_with_the_cpu(name, backend):
    assert_agrees_with_the_cpu(name, backend)
    assert gpu_memory("cuda:0")[0] > 0


def test_topics_are_the_same_beside_a_model_on_the_gpu():
    on_gpu, on_cpu = (load("transformer", device, topics=True).score(TEXTS) for device in (select_device(0), "cpu"))
    np.testing.assert_array_equal(on_gpu.topics.sentiments, on_cpu.topics.sentiments)


@pytest.mark.parametrize("name", ["mlp", "transformer"])
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@torch.inference_mode()
def test_the_forward_pass_never_waits_for_the_device(name):
    scorer = load(name, select_device(0))
    encoded = scorer.network.encode(TEXTS)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert scorer.backend.forward(encoded).is_cuda
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_a_full_device_splits_the_batch(limit_memory):
    scorer = load("transformer", select_device(0))
    expected = scorer.score(TEXTS).probabilities
    limit_memory(100 << 20)
    scores = scorer.score(TEXTS)
    assert scores.memory_splits
    np.testing.assert_allclose(scores.probabilities, expected, atol=0.02)


def test_a_device_too_full_for_the_model_says_so(limit_memory):
    gc.collect()
    limit_memory(0)
    with pytest.raises(ModelError, match="too little free memory"):
        load("transformer", select_device(0))


@pytest.mark.parametrize("arch", ["mlp", "transformer", "encoder"])
def test_a_model_learns_on_the_gpu(tmp_path, arch):
    from sentiq_trainer.settings import ReadOptions, Settings
    from sentiq_trainer.train import train

    pytest.importorskip("spacy")
    options = {"base": str(toy.write_encoder(tmp_path / "base")), "epochs": 4, "learning_rate": 3e-3}
    data, settings = (
        toy.write(tmp_path / "toy.csv", toy.reviews(600)),
        Settings(arch, **options if arch == "encoder" else {}),
    )
    train([data], tmp_path / "model", settings, ReadOptions(), gpu=0)
    texts, labels = zip(*toy.reviews(200, seed=9), strict=True)
    backend = {"mlp": "fp32", "transformer": "fp16", "encoder": "unpadded fp16"}[arch]
    scores = assert_agrees_with_the_cpu(tmp_path / "model", backend, texts)
    assert (np.array(scores.labels)[scores.classes] == labels).mean() > 0.9


def test_worker_score_stores_the_same_labels_as_on_the_cpu(tmp_path):
    reviews, stored = toy.write(tmp_path / "reviews.csv", toy.reviews(2000)), []
    for name, device in (("gpu.db", ["--gpu", "0"]), ("cpu.db", [])):
        command = [sys.executable, "-m", "sentiq_worker", "score", reviews, "--db", f"sqlite:///{tmp_path / name}"]
        subprocess.run([*command, *device], check=True)
        with closing(sqlite3.connect(tmp_path / name)) as database:
            stored.append(database.execute("select label from labels order by review_id").fetchall())
    assert len(stored[0]) == 2000
    assert np.equal(*stored).mean() >= 0.999
