import multiprocessing
from datetime import UTC, datetime

import pytest

from support.measured import make_entry
from system1_action.measurements import Refusal, load_measurements, report_measurement, storage
from system1_action.measurements.storage import record_into

RESULT = {"task": "extract", "model": "m", "passed": 6, "total": 6, "notes": "A pass is a match."}


@pytest.mark.slow
def test_twenty_parallel_recorders_lose_nothing_and_leave_no_litter(tmp_path):
    path = tmp_path / "m.json"
    processes = multiprocessing.get_context("fork")
    start = processes.Barrier(20)

    def record(worker):
        start.wait()
        for turn in range(3):
            record_into(path, [make_entry(model=f"m{worker}", tool=f"t{turn}")])

    workers = [processes.Process(target=record, args=(n,)) for n in range(20)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert [worker.exitcode for worker in workers] == [0] * 20
    assert len(load_measurements(path)) == 60
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_does_not_parse_is_left_as_it_is(tmp_path):
    path = tmp_path / "m.json"
    path.write_text('[{"task": ')

    with pytest.raises(Refusal, match="not valid JSON"):
        record_into(path, [make_entry()])

    assert path.read_text() == '[{"task": '
    assert list(tmp_path.iterdir()) == [path]


def test_a_symbolic_link_stays_one(tmp_path):
    link, target = tmp_path / "link.json", tmp_path / "package" / "m.json"
    link.symlink_to(target)

    assert record_into(link, [make_entry()])
    assert not record_into(link, [make_entry()])
    assert link.is_symlink()
    assert load_measurements(target) == [make_entry()]


def test_a_held_lock_and_an_unusable_place_are_refused(tmp_path, monkeypatch):
    from filelock import FileLock

    monkeypatch.setattr(storage, "LOCK_WAIT_SECONDS", 0)
    with FileLock(tmp_path / ".m.json.lock"), pytest.raises(Refusal, match="another recording"):
        record_into(tmp_path / "m.json", [make_entry()])
    (tmp_path / "file").touch()
    with pytest.raises(Refusal, match="cannot be written"):
        record_into(tmp_path / "file" / "m.json", [make_entry()])


@pytest.mark.parametrize("value", [None, ""])
def test_reporting_prints_and_writes_nothing_by_default(tmp_path, monkeypatch, capsys, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SYSTEM1_EVAL_RECORD", raising=False)
    if value is not None:
        monkeypatch.setenv("SYSTEM1_EVAL_RECORD", value)

    assert report_measurement(**RESULT).rate == 1
    assert "6/6 passed (95% interval 61.0% to 100%) in an evaluation run" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


def test_reporting_merges_when_the_variable_names_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSTEM1_EVAL_RECORD", str(tmp_path / "m.json"))
    today = datetime.now(UTC).date().isoformat()

    report_measurement(**RESULT | {"passed": 1})
    result = report_measurement(**RESULT)

    assert load_measurements(tmp_path / "m.json") == [result]
    assert result.date >= today
    assert result.wilson_95 == (0.609666, 1)


def test_the_variable_is_not_a_switch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYSTEM1_EVAL_RECORD", "1")

    with pytest.raises(Refusal, match="not a switch"):
        report_measurement(**RESULT)
    assert list(tmp_path.iterdir()) == []


def test_impossible_counts_are_refused():
    with pytest.raises(Refusal, match="more than total"):
        report_measurement(**RESULT | {"passed": 7})


@pytest.mark.parametrize(
    ("package", "cause"), [("no_such_package", "cannot be imported"), ("click", "package data")]
)
def test_a_package_without_measurements_is_refused(package, cause):
    with pytest.raises(Refusal, match=cause):
        load_measurements(package=package)
