"""Named members of an untrusted zip, read in memory and within limits."""

import io
import zipfile
import zlib
from collections.abc import Collection

from system1_action.github.errors import BadArtifact

MAX_MEMBERS = 1_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_RATIO = 250
_ANY_RATIO_BYTES = 1_000_000
_DIRECTORY_ENTRY = b"PK\x01\x02"


def read_members(
    archive: bytes, names: Collection[str], *, max_bytes: int = MAX_UNPACKED_BYTES
) -> dict[str, bytes]:
    """Those of `names` that the zip holds, at most `max_bytes` together; or `BadArtifact`."""
    # Counted before opening, which would build an object for each entry.
    if archive.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:
        raise BadArtifact(f"The artifact holds more than {MAX_MEMBERS:,} files.")
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            wanted = [member for member in opened.infolist() if member.filename in names]
            _check_limits(wanted, max_bytes)
            # A stated size can lie; reading by size keeps the rest from being inflated.
            return {
                member.filename: opened.open(member).read(member.file_size + 1) for member in wanted
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError):
        raise BadArtifact("The artifact is not a readable zip file.") from None


def _check_limits(members: list[zipfile.ZipInfo], max_bytes: int) -> None:
    if len({member.filename for member in members}) < len(members):
        raise BadArtifact("The artifact holds two files of one name.")
    if sum(member.file_size for member in members) > max_bytes:
        raise BadArtifact(f"The artifact unpacks to more than {max_bytes:,} bytes.")
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadArtifact("The artifact is compressed in a way that GitHub does not use.")
        if member.file_size > max(_ANY_RATIO_BYTES, member.compress_size * MAX_RATIO):
            raise BadArtifact(f"The artifact unpacks to more than {MAX_RATIO} times its size.")
