"""Archives past their limits, and a storage host that floods or drips."""

import io
import socketserver
import struct
import threading
import time
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress

import pytest

from support.fake_github import FakeGitHub, zip_of
from support.limits import LIMITS
from system1_action.core.errors import Refusal
from system1_action.github import artifacts
from system1_action.github.artifacts import read_members
from system1_action.github.client import Repository
from system1_action.github.contents import read_file
from system1_action.github.errors import BadArtifact, Unavailable

ARCHIVE_BYTES = LIMITS["An artifact's archive"]
UNPACKED_BYTES = LIMITS["An archive's files, unpacked"]


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        fake.add_repository().add_artifact("a", {"x": "1"})
        yield fake


@pytest.fixture
def repo(github):
    return Repository("octo/app", token=github.token(), api_url=github.url, sleep=lambda _: None)


@contextmanager
def storage_that_repeats(github, start, piece, pause=0.0):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65_536)
            with suppress(OSError):
                self.request.sendall(start)
                for _ in range(
                    300
                ):  # Far past the limits, but a broken one must not hang the test.
                    self.request.sendall(piece)
                    time.sleep(pause)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        github.storage_url = f"http://127.0.0.1:{server.server_address[1]}"
        try:
            yield
        finally:
            server.shutdown()


def download(repo, **changes):
    artifact = artifacts.list_artifacts(repo)[0].model_copy(update=changes)
    return artifacts.download_members(repo, artifact, ["x"])


def stating_a_size(archive, size):
    at = archive.index(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def test_an_archive_listed_as_too_large_is_not_fetched(github, repo):
    assert download(repo, size_in_bytes=ARCHIVE_BYTES) == {"x": b"1"}
    github.calls.clear()
    with pytest.raises(BadArtifact, match=f"{ARCHIVE_BYTES:,} bytes"):
        download(repo, size_in_bytes=ARCHIVE_BYTES + 1)
    assert len(github.calls) == 1


def test_a_download_larger_than_it_was_listed_is_cut(github, repo):
    with (
        storage_that_repeats(github, b"HTTP/1.1 200 OK\r\n\r\n", bytes(10**6)),
        pytest.raises(BadArtifact, match=f"{ARCHIVE_BYTES:,} bytes"),
    ):
        download(repo)


def test_a_download_that_drips_is_cut_at_the_deadline(github, repo, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_DOWNLOAD_SECONDS", 0.2)
    with (
        storage_that_repeats(github, b"HTTP/1.1 200 OK\r\n\r\n", b" ", pause=0.02),
        pytest.raises(Unavailable, match=r"over 0\.2 s"),
    ):
        download(repo)


def test_the_byte_cap_covers_the_wanted_files_together():
    archive = zip_of({"x": "12345", "y": "12345", "unwanted": "1" * 1000})
    assert read_members(archive, ["x", "y"], max_bytes=10) == {"x": b"12345", "y": b"12345"}
    with pytest.raises(BadArtifact, match="more than 9 bytes"):
        read_members(archive, ["x", "y"], max_bytes=9)
    with pytest.raises(BadArtifact, match=f"{UNPACKED_BYTES:,} bytes"):
        read_members(stating_a_size(archive, UNPACKED_BYTES + 1), ["x"])


def test_a_bomb_that_understates_its_size_is_not_inflated():
    archive = stating_a_size(zip_of({"x": bytes(30 * 10**6)}), 100)
    tracemalloc.start()
    try:
        with pytest.raises(BadArtifact, match="not a readable zip"):
            read_members(archive, ["x"])
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_files_at_the_limit_and_past_it():
    files = {str(number): "" for number in range(LIMITS["Files in an archive"])}
    assert read_members(zip_of(files), ["0"]) == {"0": b""}
    with pytest.raises(BadArtifact, match="files"):
        read_members(zip_of(files | {"one more": ""}), ["0"])


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_methods_that_unpack_without_a_bound_are_refused(method):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("x", "1")
    with pytest.raises(BadArtifact, match="compressed in a way"):
        read_members(buffer.getvalue(), ["x"])


def test_a_path_one_level_too_deep(repo):
    with pytest.raises(Refusal, match="levels deep"):
        read_file(repo, "0" * 40, "a/" * LIMITS["Depth of a path in a commit"] + "corpus.json")
