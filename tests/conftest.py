from pathlib import Path

import pytest
from hypothesis import settings

from tests import toy

pytest_plugins = ["tests.parallel", "tests.server_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public review sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return toy.write(tmp_path_factory.mktemp("toy") / "toy.csv", toy.reviews(600))


def tiny(toy_file, **settings):
    from sentiq_trainer.settings import ReadOptions, Settings
    from sentiq_trainer.train import train

    folder = toy_file.parent / settings["arch"]
    train([toy_file], folder, Settings(**settings), ReadOptions())
    return folder


@pytest.fixture(scope="session")
def tiny_mlp(toy_file):
    return tiny(toy_file, arch="mlp", from_scratch=True)


@pytest.fixture(scope="session")
def tiny_transformer(toy_file):
    return tiny(toy_file, arch="transformer", from_scratch=True, epochs=2)


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    return toy.write_encoder(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def tiny_encoder(toy_file, tiny_base):
    return tiny(toy_file, arch="encoder", base=str(tiny_base), epochs=4, learning_rate=3e-3)
