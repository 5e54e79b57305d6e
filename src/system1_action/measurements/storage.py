"""Measurements on disk and in installed packages."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import read_bytes, write_atomically
from system1_action.measurements.entries import MAX_FILE_BYTES, Measurement, decode, merge_bytes

EMBEDDED_NAME = "measurements.json"
LOCK_WAIT_SECONDS = 120


def load_measurements(
    path: str | os.PathLike[str] | None = None, *, package: str | None = None
) -> list[Measurement]:
    """The entries of a file, or of the `measurements.json` inside an installed `package`.

    With both, `path` is the file's name within the package. With neither, our own results.
    """
    if path is not None and package is None:
        return decode(read_bytes(Path(path), limit=MAX_FILE_BYTES), name=os.fspath(path))
    package = package or "system1_action"
    inside = os.fspath(path or EMBEDDED_NAME)
    try:
        content = resources.files(package).joinpath(inside).read_bytes()
    except ModuleNotFoundError as error:
        raise Refusal(
            f"{package}: cannot be imported ({error}). Install it, and give its import name."
        ) from None
    except (OSError, TypeError):  # TypeError: a module that is not a package
        raise Refusal(
            f"{package}: has no {inside}. Put the file beside the package's __init__.py, "
            "include it in the build as package data, and install the package again."
        ) from None
    return decode(content, name=f"{package}/{inside}")


def record_into(path: Path, new: Iterable[Measurement]) -> bool:
    """Merge into the file, atomically and safely in parallel. Says whether it changed."""
    from system1_action.core.locks import locked  # Reading works on Windows too.

    # Through a symbolic link: the link stays, and every name of the file shares one lock.
    target = Path(os.path.realpath(path))
    # Beside the file, not in a temporary folder, which containers and users do not share.
    lock = target.parent / f".{target.name}.lock"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(lock, wait_seconds=LOCK_WAIT_SECONDS), ExitStack() as while_held:
            while_held.callback(lock.unlink, missing_ok=True)
            before = read_bytes(path, limit=MAX_FILE_BYTES) if target.exists() else None
            after = merge_bytes(before, new, name=str(path))
            if after != before:
                write_atomically(target, after)
    except BlockingIOError:
        raise Refusal(
            f"{path}: another recording has held it for {LOCK_WAIT_SECONDS} seconds. "
            "Try again when that one ends."
        ) from None
    except OSError as error:
        raise Refusal(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None
    return after != before
