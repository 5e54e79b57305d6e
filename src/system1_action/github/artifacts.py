"""Stored artifacts: untrusted zips, read in memory and within limits. Needs `actions: read`."""

import io
import logging
import time
import zipfile
import zlib
from collections.abc import Collection
from contextlib import ExitStack
from datetime import datetime
from itertools import islice

import httpx
from pydantic import AwareDatetime
from socksio import SOCKSError

from system1_action.core.digests import sha256
from system1_action.github.client import TIMEOUT_SECONDS, Repository, Resource, at
from system1_action.github.errors import BadArtifact, Unavailable

MAX_ARCHIVE_BYTES = 100_000_000
MAX_DOWNLOAD_SECONDS = 120
MAX_MEMBERS = 1_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_RATIO = 250
_READ = "actions: read"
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


class Artifact(Resource, frozen=True):
    """An artifact. `run_id` and `branch` describe its run, where GitHub still says."""

    id: int
    name: str
    size_in_bytes: int
    expired: bool
    created_at: AwareDatetime | None = None
    digest: str | None = None
    run_id: int | None = at("workflow_run.id", default=None)
    branch: str | None = at("workflow_run.head_branch", default=None)
    commit: str | None = at("workflow_run.head_sha", default=None)
    repository_id: int | None = at("workflow_run.repository_id", default=None)
    head_repository_id: int | None = at("workflow_run.head_repository_id", default=None)

    @property
    def from_fork(self) -> bool:
        """True unless GitHub says that the run's head was in this repository.

        False is not yet trust: a run started by a comment or by another run looks like the
        default branch's, whatever it measured.
        """
        return self.repository_id is None or self.head_repository_id != self.repository_id

    def is_older_than(self, moment: datetime) -> bool:
        return self.created_at is not None and self.created_at < moment


class _Interrupted(Unavailable):
    """The storage host failed, or its short-lived address lapsed."""


def list_artifacts(
    repo: Repository,
    *,
    name: str | None = None,
    run_id: int | None = None,
    most_pages: int | None = None,
    since: datetime | None = None,
) -> list[Artifact]:
    """The artifacts of this name, of this run, or both; newest first. One call for each 100.

    Forks' artifacts and expired ones are included: check `from_fork` and `expired`.
    """
    path = "/actions/artifacts" if run_id is None else f"/actions/runs/{run_id}/artifacts"
    pages = repo.pages(path, needs=_READ, query=None if name is None else {"name": name})
    # By id, because an upload between two pages shifts an entry onto both.
    found: dict[int, Artifact] = {}
    for page in islice(pages, most_pages):
        listed = page.parse(list[Artifact], "artifacts")
        found |= {artifact.id: artifact for artifact in listed}
        # GitHub promises no order, so only a listing that runs newest first is cut short.
        is_past = since and all(artifact.is_older_than(since) for artifact in listed)
        if is_past and [*found] == sorted(found, reverse=True):
            break
    wanted = [a for a in found.values() if not (since and a.is_older_than(since))]
    return sorted(wanted, key=_recency, reverse=True)


def download_members(
    repo: Repository, artifact: Artifact, names: Collection[str]
) -> dict[str, bytes]:
    """Those of the files `names` that the artifact holds. Nothing touches the disk.

    Raises `NotFound` if it has expired or been deleted, and `BadArtifact` if it is damaged,
    fails its digest (old uploads have none) or is beyond the limits: after either, another
    artifact may do. Takes one API call, and one to the storage host, which never sees the token.
    """
    if artifact.size_in_bytes > MAX_ARCHIVE_BYTES:
        raise _too_large()
    archive = download(repo, f"/actions/artifacts/{artifact.id}/zip", needs=_READ)
    if artifact.digest not in (None, f"sha256:{sha256(archive)}"):
        raise BadArtifact(f"Artifact {artifact.id} does not match the digest that GitHub holds.")
    return read_members(archive, names)


def download(repo: Repository, path: str, *, needs: str) -> bytes:
    """The archive on another host to which `path` leads."""

    def fetch() -> bytes:
        with ExitStack() as quiet:
            # Both libraries log the address, with which anyone could download the artifact.
            for logger in map(logging.getLogger, ("httpx", "github.Requester")):
                logger.addFilter(_drop)
                quiet.callback(logger.removeFilter, _drop)
            return _download(repo.location(path, needs=needs))

    return repo.retry(fetch, on=_Interrupted)


def _recency(artifact: Artifact) -> tuple[float, int]:
    return (artifact.created_at.timestamp() if artifact.created_at else 0, artifact.id)


def _too_large() -> BadArtifact:
    return BadArtifact(f"The artifact is larger than {MAX_ARCHIVE_BYTES:,} bytes.")


def _download(signed_url: str) -> bytes:
    deadline = time.monotonic() + MAX_DOWNLOAD_SECONDS
    archive = bytearray()
    try:
        with httpx.stream(
            "GET", signed_url, headers={"Accept-Encoding": "identity"}, timeout=TIMEOUT_SECONDS
        ) as response:
            if response.status_code in (404, 410):
                raise BadArtifact("The artifact is listed, but its content is gone.")
            if response.status_code != 200:
                raise _Interrupted(f"GitHub's artifact storage answered {response.status_code}.")
            for chunk in response.iter_raw():
                archive += chunk
                if len(archive) > MAX_ARCHIVE_BYTES:
                    raise _too_large()
                if time.monotonic() > deadline:
                    raise Unavailable(f"An artifact took over {MAX_DOWNLOAD_SECONDS} s to arrive.")
    except (httpx.HTTPError, httpx.InvalidURL, SOCKSError):
        raise _Interrupted("GitHub's artifact storage did not answer. Try again later.") from None
    return bytes(archive)


def _drop(record: logging.LogRecord) -> bool:
    return False
