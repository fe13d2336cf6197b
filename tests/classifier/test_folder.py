import json
import shutil

import pytest
import spacy

from sentiq_classifier import ModelError, load
from sentiq_classifier.storage.folder import locate
from tests import toy
from tests.conftest import tiny


@pytest.fixture
def folder(tiny_transformer, tmp_path):
    return shutil.copytree(tiny_transformer, tmp_path / "copy")


def edit(folder, **fields):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_the_version_follows_what_decides_the_answers(folder, tiny_transformer):
    (folder / "README.md").write_text("ours")
    (folder / "report.html").unlink()
    assert load(folder).version == load(tiny_transformer).version
    edit(folder, temperature=3.0)
    assert load(folder).version != load(tiny_transformer).version


@pytest.mark.parametrize("name", ["config.json", "weights.safetensors", "vocabulary.json"])
@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_a_damaged_folder_is_a_clear_error(folder, name, damage):
    path = folder / name
    path.unlink() if damage == "gone" else path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ModelError, match=str(folder)):
        load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    edit(folder, sentiq_format=3)
    with pytest.raises(ModelError, match="Upgrade sentiq"):
        load(folder)


@pytest.mark.parametrize("name", ["./absent", "/absent/model", "models/a/b"])
def test_a_wrong_path_is_not_looked_up_online(name):
    with pytest.raises(ModelError, match="is not a folder"):
        load(name)


@pytest.mark.parametrize(("typed", "meant"), [("transfomer", "transformer"), ("MLP", "mlp"), ("mpl", "mlp")])
def test_a_mistyped_shipped_name_is_not_sent_to_the_hub(typed, meant):
    with pytest.raises(ModelError, match=f"write {meant}"):
        locate(typed)
    assert locate(f"someone/{typed}") is locate("bert-base-uncased") is None


def zero_part(path, start, end):
    data = bytearray(path.read_bytes())
    first, last = int(len(data) * start), int(len(data) * end)
    data[first:last] = bytes(last - first)
    path.write_bytes(data)


@pytest.mark.parametrize(("start", "end"), [(0.5, 1), (0.3, 0.301), (0.999, 1)])
def test_weights_that_are_partly_zeroes_do_not_load(folder, start, end):
    zero_part(folder / "weights.safetensors", start, end)
    with pytest.raises(ModelError, match="does not match the checksum"):
        load(folder)


@pytest.fixture(scope="module")
def small_mlp(tmp_path_factory):
    """Only whole disk blocks of zeroes are found, and the tiny MLP has too few n-grams to fill them."""
    return tiny(
        toy.write(tmp_path_factory.mktemp("small") / "a.csv", toy.reviews(3_000)), arch="mlp", from_scratch=True
    )


@pytest.mark.parametrize(("start", "end"), [(0.1, 1), (0.1, 0.3)])
@pytest.mark.parametrize("kind", ["small_mlp", "tiny_transformer"])
def test_zeroes_are_also_found_in_a_folder_without_checksums(request, tmp_path, kind, start, end):
    folder = shutil.copytree(request.getfixturevalue(kind), tmp_path / "copy")
    edit(folder, sentiq_format=1, checksums={}, probe_logits=[])
    load(folder)
    zero_part(folder / "weights.safetensors", start, end)
    with pytest.raises(ModelError, match="is zeroes"):
        load(folder)


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": -1},
        {"temperature": 0},
        {"bias": [0, 0, 0]},
        {"labels": ["good", "good"]},
        {"decided_confidence": 7},
        {"network": {"arch": "transformer", "heads": 0}},
        {"network": {"arch": "transformer", "window": -3}},
        {"network": {"arch": "transformer", "heads": 4}},
    ],
)
def test_an_impossible_config_does_not_load(folder, fields):
    edit(folder, **fields)
    with pytest.raises(ModelError, match=str(folder)):
        load(folder)


def test_a_change_in_spacys_rules_is_noticed(tiny_transformer, monkeypatch):
    def without_special_cases(language):
        nlp = spacy.blank(language)
        nlp.tokenizer.rules = {}
        return nlp

    monkeypatch.setattr("sentiq_classifier.text.tokenizer._blank_pipeline", without_special_cases)
    with pytest.raises(ModelError, match="no longer gives the answers"):
        load(tiny_transformer)
