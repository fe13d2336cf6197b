import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from sentiq_classifier import ModelError, load
from sentiq_classifier.backends import select
from sentiq_classifier.backends.bf16 import has_fast_bf16
from sentiq_classifier.backends.int8 import QuantizedEncoder
from sentiq_classifier.backends.linears import with_linears
from sentiq_classifier.backends.openvino import compile_graph, convert, with_run
from sentiq_classifier.models.encoder import Encoder
from tests import toy

TEXTS = [text for text, _ in toy.reviews(50, seed=5)]
needs_openvino = pytest.mark.skipif(os.uname().machine != "x86_64", reason="sentiq uses OpenVINO only on x86")


@pytest.fixture
def foreign(tiny_encoder, tmp_path):
    """A classifier in Hugging Face's own layout."""
    folder = shutil.copytree(tiny_encoder / "encoder", tmp_path / "foreign")
    edit(folder, id2label={"0": "NEGATIVE", "1": "POSITIVE"}, label2id={"NEGATIVE": 0, "POSITIVE": 1})
    return folder


def edit(folder, **fields):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | fields))


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-5), ("OpenVINO bf16", 0.03), ("bf16", 0.03), ("int8", 0.03)]
)
def test_a_foreign_model_answers_as_its_pipeline_does(foreign, monkeypatch, caplog, precision, tolerance):
    if precision == "int8" and not QuantizedEncoder.is_supported():
        pytest.skip("torch has no int8 kernel for this CPU")
    if precision == "OpenVINO bf16" and not has_fast_bf16():
        pytest.skip("this CPU has no bf16")
    if precision == "bf16":  # as after an upgrade that left out the extra
        monkeypatch.setitem(sys.modules, "openvino", None)
    caplog.set_level("INFO")
    # The tiny model is torn over the probe's empty text, so that any rounding could fail its check.
    monkeypatch.setattr(select, "PROBE", TEXTS[:8])
    monkeypatch.setattr(select, "has_fast_bf16", lambda: "bf16" in precision)
    monkeypatch.setattr(QuantizedEncoder, "is_supported", lambda: precision == "int8")
    scorer, expected = load(foreign), transformers.pipeline("text-classification", str(foreign), device="cpu")(TEXTS)
    scores = scorer.score(TEXTS)
    assert f"runs on cpu ({precision})" in caplog.text
    assert [scorer.labels[index] for index in scores.classes] == [answer["label"] for answer in expected]
    np.testing.assert_allclose(scores.confidence, [answer["score"] for answer in expected], atol=tolerance)


def write_random_model(folder, kind):
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(kind, vocab_size=200, pad_token_id=0, initializer_range=0.2, **shape)
    config.classifier_pooling = "mean"  # only ModernBERT has the choice
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(folder, model_max_length=500).save_pretrained(folder)
    return Encoder(str(folder)).eval()


@needs_openvino
@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "xlm-roberta"])
@torch.no_grad()
def test_converting_changes_no_answer_at_any_length_or_batch_size(foreign, kind):
    exact = write_random_model(foreign, kind)
    converted = with_run(exact, compile_graph(convert(exact), "f32"))  # so that rounding can hide nothing
    for texts in (TEXTS, [""], ["great"], [" ".join(TEXTS[:count]) for count in (9, 10, 30, 50)]):
        encoded = exact.encode(texts)
        torch.testing.assert_close(converted(encoded), exact(encoded), atol=1e-3, rtol=0)


def test_an_encoder_that_is_not_like_bert_is_not_traced(foreign, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(select, "has_fast_bf16", lambda: True)
    write_random_model(foreign, "modernbert")
    load(foreign)
    assert "runs on cpu (bf16)" in caplog.text


@torch.no_grad()
def test_the_last_layer_keeps_all_tokens_for_a_head_that_reads_them(foreign):
    exact = write_random_model(foreign, "modernbert")
    encoded = exact.encode(TEXTS)
    torch.testing.assert_close(with_linears(exact, lambda same: same)(encoded), exact(encoded))


def test_threads_can_share_an_encoder(tiny_encoder):
    scorer, batches = load(tiny_encoder), [TEXTS[start:] for start in range(40)]
    with ThreadPoolExecutor(4) as threads:
        for texts, scores in zip(batches, list(threads.map(scorer.score, batches)), strict=True):
            np.testing.assert_allclose(scores.probabilities, scorer.score(texts).probabilities, atol=1e-6)


@needs_openvino
def test_openvino_never_loads_its_telemetry(foreign, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was loaded')")
    program = f"""
from sentiq_classifier.backends.openvino import compile_graph, convert
from sentiq_classifier.models.encoder import Encoder
compile_graph(convert(Encoder({str(foreign)!r})), "f32")
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_lengths_are_rounded_up_within_the_models_positions(foreign):
    transformers.BertForSequenceClassification(
        transformers.AutoConfig.from_pretrained(foreign, max_position_embeddings=69)
    ).save_pretrained(foreign)
    transformers.AutoTokenizer.from_pretrained(foreign, model_max_length=69).save_pretrained(foreign)
    scorer = load(foreign)
    assert [scorer.score(["great " * (tokens - 2)]).padding for tokens in (32, 33, 65, 69, 500)] == [0, 1, 3, 0, 0]


@pytest.mark.skipif(not QuantizedEncoder.is_supported(), reason="torch has no int8 kernel for this CPU")
@torch.no_grad()
def test_int8_leaves_close_calls_to_fp32(foreign, monkeypatch):
    torch.manual_seed(0)
    encoder = Encoder(str(foreign)).eval()
    for weights in encoder.parameters():
        weights += torch.randn_like(weights) / 10  # the trained model is so sure that rounding hardly shows
    model = QuantizedEncoder(encoder)
    encoded = model.encode([*TEXTS[:5], "the", "great awful", "film"])
    quick, exact = model.quick(encoded), model.exact(encoded)
    assert (quick - exact).abs().max() > 1e-4
    margins = quick.diff().abs()
    limit = float(margins.mean())
    monkeypatch.setattr("sentiq_classifier.backends.int8.CLOSE_CALL", limit)
    torch.testing.assert_close(model(encoded), torch.where(margins < limit, exact, quick), atol=5e-6, rtol=0)


def test_a_long_text_keeps_its_ending_and_is_flagged(tiny_encoder):
    scores = load(tiny_encoder).score(["the " * 500 + "great superb", "the " * 500 + "awful boring", "great"])
    assert scores.classes.tolist() == [1, 0, 1]
    assert scores.truncated.tolist() == [True, True, False]
    assert scores.tokens.tolist() == [32, 32, 3]


def test_awkward_texts_are_scored_and_not_decided(tiny_encoder):
    assert not load(tiny_encoder).score(["", "\0", "\ud83d", "zzz qqq", "[SEP]"]).decided.any()


def test_a_model_without_a_trained_head_is_refused(tiny_base):
    with pytest.raises(ModelError, match="no trained classifier"):
        load(tiny_base)


def test_code_in_a_model_folder_is_never_run(foreign):
    (foreign / "custom.py").write_text(f"open({str(foreign / 'ran')!r}, 'w')")
    edit(
        foreign,
        model_type="custom",
        auto_map={"AutoConfig": "custom.A", "AutoModelForSequenceClassification": "custom.B"},
    )
    with pytest.raises(ModelError, match="remote code"):
        load(foreign)
    assert not (foreign / "ran").exists()


def test_freezing_keeps_the_embeddings_and_lower_layers(tiny_base):
    encoder = Encoder(str(tiny_base), labels=["a", "b", "c"])
    encoder.freeze(1)
    frozen = {name for name, value in encoder.named_parameters() if not value.requires_grad}
    assert frozen == {name for name, _ in encoder.named_parameters() if "embeddings" in name or "layer.0" in name}


def test_xlnet_answers_alike_alone_and_in_a_batch(foreign):
    config = transformers.XLNetConfig(vocab_size=200, d_model=32, n_layer=1, n_head=2, d_inner=64, pad_token_id=0)
    config.initializer_range = 0.3
    transformers.XLNetForSequenceClassification(config).save_pretrained(foreign)
    scorer = load(foreign)
    alone = np.concatenate([scorer.score([text]).probabilities for text in TEXTS])
    np.testing.assert_allclose(scorer.score(TEXTS).probabilities, alone, atol=1e-3)


def test_a_byte_level_tokeniser_counts_letters_that_it_lacks_as_unknown(foreign, tmp_path):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pieces = {piece: id for id, piece in enumerate(["<pad>", "<s>", "</s>", "<unk>", "<mask>", *alphabet])}
    folder = tmp_path / "bytes"
    transformers.RobertaTokenizer(pieces, [], model_max_length=32).save_pretrained(folder)
    config = transformers.AutoConfig.from_pretrained(foreign, vocab_size=len(pieces))
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    assert load(folder).score(["“ok” 👍👍", "最悪でした", "плохо"]).unreadable.tolist() == [False, True, True]
