"""Builds a model folder under a temporary name, and renames it once it is complete."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sentiq_classifier.errors import ModelError
from sentiq_classifier.storage.folder import CONFIG, locate
from sentiq_db.full_disk import explain_full_disk
from sentiq_db.interrupts import always_run


class StagingFolder:
    """A hidden folder next to `out`. It holds the checkpoints, and the model until it is complete."""

    def __init__(self, root: Path, out: Path) -> None:
        self._root, self._out = root, out
        self.folder, self._replaced = root / "model", root / "replaced"

    def checkpoints(self, run: str) -> Path:
        """`run` is a hash of the data and settings, so that only the same command resumes from them."""
        (self._root / run).mkdir(exist_ok=True)
        return self._root / run

    def publish(self) -> None:
        for path in filter(Path.is_file, self.folder.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file)  # otherwise a power cut could leave empty files under the final name
        if self._out.exists():
            shutil.rmtree(self._replaced, ignore_errors=True)
            self._out.rename(self._replaced)
        self.folder.rename(self._out)
        shutil.rmtree(self._root)

    def clean_up(self) -> None:
        """Restores the old model if `publish` was cut short, and removes everything but finished checkpoints."""
        if self._replaced.exists() and not self._out.exists():
            self._replaced.rename(self._out)
        for unfinished in self._root.glob("*/*.new"):
            unfinished.unlink()
        shutil.rmtree(self.folder if any(self._root.glob("*/*.checkpoint")) else self._root, ignore_errors=True)


@contextmanager
def staging(out: Path, overwrite: bool) -> Iterator[StagingFolder]:
    """Checks `out` before any work is done. If the block fails, `out` is unchanged and the checkpoints stay."""
    out = out.resolve()
    _require_free(out, overwrite)
    root = out.with_name(f".{out.name}.partial")
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(f"Cannot write in {out.parent}: {error.strerror}. Choose another --out.") from None
    with ExitStack() as stack:
        lock = os.open(root, os.O_RDONLY)
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ModelError(f"Another run is writing {out}. Wait for it, or choose another --out.") from None
        staged = StagingFolder(root, out)
        stack.enter_context(always_run(staged.clean_up))
        stack.enter_context(explain_full_disk(str(out), "Free some disk space, and run the same command again."))
        shutil.rmtree(staged.folder, ignore_errors=True)  # left by a run that was killed
        staged.folder.mkdir()
        yield staged
        _require_free(out, overwrite)
        staged.publish()


def _is_model(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and locate(folder) is not None


def enclosing_model(path: Path) -> Path | None:
    return next(filter(_is_model, path.parents), None)


def _require_free(out: Path, overwrite: bool) -> None:
    if outer := enclosing_model(out):  # a model's version is a hash of its whole folder
        raise ModelError(f"{out} is inside the model {outer}, and would change it. Choose another --out.")
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not _is_model(out):
        raise ModelError(f"{out} exists and is not a sentiq model, so it will not be replaced. Choose another --out.")
    if not overwrite:
        raise ModelError(f"{out} already holds a model. Choose another --out, or replace it with --overwrite.")
