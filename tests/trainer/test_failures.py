"""A full disk or an interrupt ends the command with a message, and leaves the old model in place."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from sentiq_classifier import load
from sentiq_trainer.staging import staging
from sentiq_trainer.training.loop import TrainingLoop

COMMAND = sys.executable, "-m", "sentiq_trainer"


@contextmanager
def files_limited_to(size):
    """A write past the limit fails part-way, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.usefixtures("tiny_mlp")  # compiles the kernels first
@pytest.mark.parametrize(("size", "remedy"), [(1_000, "set TMPDIR"), (50_000, "run the same command again")])
def test_no_space_for_the_texts_or_a_checkpoint(trainer, toy_file, tmp_path, size, remedy):
    with files_limited_to(size):
        result = trainer("train", toy_file, "--from-scratch", "--arch", "mlp", "--out", "model", fails=True)
    assert remedy in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("tiny_encoder")
@pytest.mark.parametrize("arch", ["mlp", "encoder"])
def test_no_space_for_the_weights(trainer, toy_file, tiny_base, tmp_path, monkeypatch, arch):
    monkeypatch.setattr(TrainingLoop, "_save", lambda *_: None)
    base = ["--base", tiny_base] if arch == "encoder" else ["--from-scratch"]
    with files_limited_to(50_000):
        result = trainer("train", toy_file, "--arch", arch, *base, "--epochs", 1, "--out", "model", fails=True)
    assert f"Cannot write {tmp_path / 'model'}: File too large" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "mlp", "great"]])
def test_no_space_for_stdout(arguments):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write the output: No space left on device")
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_inside_a_native_callback_ends_the_command(toy_file, tmp_path, number):
    # numba's compiler calls Python through ctypes, which prints an exception and then carries on.
    program = f"""
import ctypes, signal
from sentiq_trainer import cli, train
signal.signal(signal.SIGINT, signal.default_int_handler)
train.prepare = lambda *_: ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal({int(number)}))()
cli.main()
"""
    arguments = "train", toy_file, "--out", tmp_path / "model"
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (128 + number, "Interrupted.")
    assert "Traceback" not in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_old_model_returns_if_the_new_one_cannot_take_its_place(trainer, toy_file, tmp_path):
    trainer("train", toy_file, "--from-scratch", "--arch", "mlp", "--out", "model")
    version = load("model").version
    with pytest.raises(FileNotFoundError), staging(tmp_path / "model", overwrite=True) as staged:
        staged.folder.rmdir()
    assert load("model").version == version
