"""Reading and writing files, with size limits and errors that name the file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from system1_action.core.errors import Refusal

MEGABYTE = 1_000_000
# An escape in JSON. The group is half of a surrogate pair.
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)


def bundled(folder: str) -> Path:
    """The folder `corpus` or `templates`: in the package in a wheel, at the top in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "bundled" / folder
    return installed if installed.is_dir() else package.parents[1] / folder


def read_bytes(path: Path, *, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read itself is bounded too.
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if too_large or len(content) > limit:
        raise Refusal(f"{path}: is larger than the limit of {limit / MEGABYTE:g} MB. Split it up.")
    return content


def decode_text(content: bytes, *, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{name}, line {line}: is not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path, *, limit: int) -> str:
    return decode_text(read_bytes(path, limit=limit), name=str(path))


def parse_json(text: str, *, name: str) -> Any:
    """Parses strict JSON, with no NaN and at most 200 levels of nesting, or refuses it."""
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal(f"{name}: {json_problem(text, error)}. Correct it there.") from None


def json_problem(text: str, error: ValueError) -> str:
    if half := next((escape for escape in _ESCAPE.finditer(text) if escape[1]), None):
        where = f" on line {text.count(chr(10), 0, half.start()) + 1}" if "\n" in text else ""
        return (
            f"holds half of an emoji or other character (the lone surrogate {half[0]}{where}), "
            "as when text is cut short; that escape must go"
        )
    cause = str(error).replace("recursion limit exceeded", "nested more than 200 levels deep")
    return f"is not valid JSON: {cause}"


def read_json(path: Path, *, limit: int) -> Any:
    return parse_json(read_text(path, limit=limit), name=str(path))


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` so that a crash leaves the old file or the new one. Raises OSError."""
    # Not mkstemp: its mode 0600 would hide the file from later steps of a workflow.
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_file(path: Path, content: bytes | Iterable[bytes], *, overwrite: bool = False) -> None:
    """Write a command's output, creating its folder."""
    if not overwrite and path.exists():
        raise Refusal(f"{path}: exists already, and is never overwritten. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise Refusal(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None
