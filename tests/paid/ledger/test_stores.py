import fcntl
from concurrent.futures import ThreadPoolExecutor, wait

from system1_action.paid.ledger.stores import FolderStore


def test_a_write_waits_for_the_lock_as_the_first_release_takes_it(tmp_path):
    with ThreadPoolExecutor() as pool, (tmp_path / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write = pool.submit(FolderStore(tmp_path).write, "file", b"late", replaces=None)
        assert not wait([write], timeout=0.5).done
        (tmp_path / "file").write_bytes(b"first")
        fcntl.flock(lock, fcntl.LOCK_UN)
        assert write.result() is False
        # A process that waits on the open file must still exclude those that open it later.
        assert (tmp_path / ".lock").exists()
    assert (tmp_path / "file").read_bytes() == b"first"
