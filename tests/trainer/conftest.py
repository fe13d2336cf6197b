import pytest
from click.testing import CliRunner

from sentiq_trainer.cli import main


@pytest.fixture
def trainer(tmp_path, monkeypatch):
    """Runs the command in an empty folder. A failure must be a message, never a traceback."""
    monkeypatch.chdir(tmp_path)

    def run(*args, fails=False, input=None):
        result = CliRunner().invoke(main, list(map(str, args)), input, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result

    return run
