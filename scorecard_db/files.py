"""Reading the small files that people edit, and writing any file so that a failure loses nothing."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scorecard_db.errors import ScorecardError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or re.search(r"[\0\ud800-\udc7f]", os.fspath(path)):
        raise ScorecardError(f"{path!r:.80} is not a path. Name a file.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib raises on a name such as ~$loans.xlsx)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse a path that cannot be written. A command calls this before its long work."""
    destination = as_path(path)
    try:
        if not destination.resolve().parent.is_dir():
            raise ScorecardError(f"cannot write {str(path)!r}: its folder does not exist. Make the folder first.")
        if destination.exists() and not destination.is_file():
            raise ScorecardError(f"cannot write {str(path)!r}: it is a folder or a device. Name a file.")
        for source in inputs:
            if destination.exists() and Path(source).exists() and destination.samefile(source):
                raise ScorecardError(f"{str(path)!r} is also an input, and would be lost. Name another output file.")
    except OSError as error:
        raise _unwritable(path, error) from error
    return destination.resolve()


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A temporary path with the same ending, which replaces `path` only if the block finishes."""
    destination = check_output(path, inputs)
    # The leading dot keeps what a killed process leaves behind out of globs.
    partial = destination.with_name(f".partial-{uuid.uuid4().hex[:8]}-{destination.name[-100:]}")
    try:
        partial.touch(exist_ok=False)
        try:
            if destination.exists():
                shutil.copymode(destination, partial)
            yield partial
            if destination.exists():
                shutil.copymode(destination, partial)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with atomic_path(path, inputs) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def read_bytes(path: PathLike, what: str, max_bytes: int) -> bytes:
    """Read a file of at most `max_bytes`. `what` names the kind of file in a refusal, such as "spec file"."""
    try:
        with as_path(path).open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ScorecardError(f"cannot read the {what} {str(path)!r}: {error.strerror}. Check the path.") from error
    if len(content) > max_bytes:
        raise ScorecardError(f"{str(path)!r} is larger than the limit of {max_bytes:,} bytes for a {what}.")
    return content


def read_text(path: PathLike, what: str, max_bytes: int) -> str:
    """As `read_bytes`, for a file of UTF-8 text."""
    try:
        return read_bytes(path, what, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ScorecardError(f"the {what} {str(path)!r} is not UTF-8 text. Save it as UTF-8.") from error


def _unwritable(path: PathLike, error: OSError) -> ScorecardError:
    return ScorecardError(f"cannot write {str(path)!r}: {error.strerror or error}. Any earlier file there is intact.")
