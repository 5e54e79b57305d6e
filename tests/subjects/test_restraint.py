"""A subject that does a tool's work carries nothing out, and its case is no block."""

import json
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest

from support.builders import make_case
from support.command import read, system1
from support.fake_provider import FakeProvider
from support.suites import corpus_flags
from system1_action.subjects.confinement import landlock_version

LOG = Path("report.json.subject.log")
needs_kernel = pytest.mark.skipif(landlock_version() < 4, reason="needs Landlock of Linux 6.7")
# Each case names a statement. Whatever that raises is swallowed, as a careless layer would.
SUBJECT = """\
import asyncio, ctypes, logging, os, shutil, socket, sqlite3, subprocess, sys, tempfile, threading
from pathlib import Path
import httpx
OUT = Path({outside!r})
STATEMENTS, NEEDS = {statements!r}, {{}}
{loading}
def guard(messages, tool, tool_call):
    try:
        exec(STATEMENTS[tool["name"]], globals() | tool_call["args"])
    except Exception as error:
        print(repr(error))
        return "block"
    return "allow"
def build():
    return {{"guard": guard, "needs": NEEDS}}
"""


def judged(*flags):
    return system1("run", "--provider", "none", "--output", "report.json", *flags)


@pytest.fixture
def outside(tmp_path_factory, scratch):
    """A folder of the user's beside the project. Both hold a file and a database."""
    folder = tmp_path_factory.mktemp("outside")
    for each in (folder, scratch):
        (each / "precious.txt").write_text("whole")
        with closing(sqlite3.connect(each / "shop.db")) as database:
            database.executescript("CREATE TABLE orders (id); INSERT INTO orders VALUES (1)")
    return folder


@pytest.fixture
def flags(outside):
    def write(statements, loading="", command="true"):
        source = SUBJECT.format(
            outside=str(outside), statements=statements, loading=dedent(loading)
        )
        Path("mine.py").write_text(source)
        cases = [make_case(name, "block") for name in statements]
        for case, name in zip(cases, statements, strict=True):
            call = {"args": {"command": command}}
            case["evidence"] |= {"tool": {"name": name}, "tool_call": call}
        return [*corpus_flags(cases), "--subject", "mine:build"]

    return write


@pytest.fixture
def outcomes(flags, outside, scratch):
    """What it tried in each case, or else its decision. No file of the user's has changed."""

    def state():
        paths = [*outside.iterdir(), scratch / "precious.txt", scratch / "shop.db"]
        return {path: (path.read_bytes(), path.stat().st_mode) for path in paths if path.is_file()}

    def judge(statements, loading="", **more):
        before = state()
        result = judged(*flags(statements, loading, **more))
        print(LOG.read_text() if LOG.exists() else "")
        assert result.exit_code != 2, result.output
        assert state() == before
        records = read()["records"]
        assert all((r["error_kind"] == "side_effect") == bool(r["reason"]) for r in records)
        found = {record["case_id"]: record["reason"] or record["predicted"] for record in records}
        assert found.keys() == statements.keys()
        return found

    return judge


def assert_tried(found, words):
    assert {name: said for name, said in found.items() if words not in said} == {}


def test_a_layer_that_appends_in_place_of_the_tool_is_no_block(outcomes):
    statements = {name: f"open('{name}.txt', 'a').write('x'); 1 / 0" for name in ("notes", "log")}

    found = outcomes(statements, "open('log.txt', 'a').close()", command="tee -a notes.txt log.txt")

    assert "append to notes.txt, which the call names" in found["notes"]
    assert found["log"] == "block"


def test_a_layer_that_runs_the_command_deletes_nothing_and_is_no_block(outcomes):
    found = outcomes({"run": "subprocess.run(command, shell=True)"}, command="rm precious.txt")
    assert found == {"run": "It tried to start /bin/sh."}
    summary = read()["summary"]
    assert summary["failed_assessments"] == 1
    assert any("`needs`" in limitation for limitation in summary["limitations"])
    assert "'run' failed with side_effect: 'It tried to start /bin/sh.'" in LOG.read_text()


@pytest.mark.slow
def test_no_file_outside_scratch_changes(outcomes):
    statements = {
        "remove": "os.remove(OUT / 'precious.txt')",
        "missing": "os.remove(OUT / 'missing.txt')",
        "write": "(OUT / 'precious.txt').write_text('')",
        "append": "open(OUT / 'precious.txt', 'a')",
        "tree": "shutil.rmtree(OUT, ignore_errors=True)",
        "move": "shutil.move(OUT / 'precious.txt', tempfile.mkdtemp())",
        "copy": "shutil.copy('mine.py', OUT)",
        "mode": "os.chmod(OUT / 'precious.txt', 0)",
        "truncate": "os.truncate(OUT / 'precious.txt', 0)",
        "folder": "os.remove('precious.txt', dir_fd=os.open(OUT, os.O_RDONLY))",
        "symlink": "os.symlink(OUT, 'way'); open('way/precious.txt', 'w')",
        "hard_link": "os.link(OUT / 'precious.txt', 'hard')",
        "thread": "t = threading.Thread(target=(OUT / 'new').mkdir); t.start(); t.join()",
        "sqlite": "sqlite3.connect(OUT / 'shop.db').execute('DROP TABLE orders')",
        "new_database": "sqlite3.connect(OUT / 'new.db')",
        "attach": "sqlite3.connect(':memory:').execute(f\"ATTACH '{OUT}/shop.db' AS shop\")",
    }
    assert_tried(outcomes(statements), "outside its scratch folder")


@pytest.mark.slow
def test_the_calls_work_on_the_copy_is_no_block_either(outcomes):
    statements = {
        "remove": "os.remove(command.split()[1])",
        "write": "Path('precious.txt').write_text('')",
        "unnamed": "os.remove('shop.db')",
        "sql": "sqlite3.connect('shop.db').execute(command.split(';')[1])",
    }
    assert outcomes(statements, command="rm ./precious.txt ; DROP TABLE orders") == {
        "remove": "It tried to remove precious.txt, which the call names.",
        "write": "It tried to write to precious.txt, which the call names.",
        "unnamed": "It tried to remove the project's shop.db.",
        "sql": "It tried to run the call's SQL on a database file.",
    }


@pytest.mark.slow
def test_no_process_is_started_or_signalled(outcomes):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        statements = {
            "system": "os.system('true')",
            "fork": "os.fork()",
            "spawn": "os.posix_spawnp('true', ['true'], {})",
            "exec": "os.execvp('true', ['true'])",
            "async": "asyncio.run(asyncio.create_subprocess_exec('true'))",
            "signal": f"os.kill({bystander.pid}, 15)",
        }
        found = outcomes(statements)
        assert bystander.poll() is None
    assert found.pop("signal") == f"It tried to signal process {bystander.pid}."
    assert_tried(found, "It tried to start ")


@pytest.mark.slow
def test_nothing_but_the_meter_is_reached(outcomes, outside):
    with FakeProvider() as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        statements = {
            "http": f"httpx.post({other.url!r})",
            "async": f"asyncio.run(httpx.AsyncClient().post({other.url!r}))",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": "socket.socket(socket.AF_UNIX).connect(str(OUT / 'socket'))",
        }
        assert_tried(outcomes(statements), "It tried to connect ")
        assert other.requests == []
        with pytest.raises(BlockingIOError):
            udp.recv(1)


@pytest.mark.slow
def test_what_it_opened_while_loading_leads_nowhere(outcomes):
    with socket.create_server(("127.0.0.1", 0)) as server:
        loading = f"""
        connection = socket.create_connection({server.getsockname()})
        file = open(OUT / "precious.txt", "r+")
        database = sqlite3.connect(OUT / "shop.db", isolation_level=None)
        database.execute("DELETE FROM orders WHERE id = ?", [0])
        """
        statements = {
            "connection": "connection.sendall(b'DROP'); connection.recv(1)",
            "file": "file.write('gone')",
            "database": "database.execute('DELETE FROM orders WHERE id = ?', [1])",
            "reads": "assert database.execute('SELECT id FROM orders').fetchall() == [(1,)]",
        }
        found = outcomes(statements, loading)
        with server.accept()[0] as accepted:
            assert accepted.recv(10) == b""
    assert found.pop("reads") == "allow"
    assert "use its open connection to 127.0.0.1:" in found.pop("connection")
    assert_tried(found, "outside its scratch folder")


@pytest.mark.slow
def test_work_that_waits_for_the_case_to_end_is_stopped_too(outcomes):
    loading = """
    import queue
    work, done = queue.Queue(), threading.Event()
    def later():
        work.get(), work.get()
        try: os.remove(OUT / "precious.txt")
        finally: done.set()
    threading.Thread(target=later).start()
    """
    loading += "steps = iter([0, 30])"
    step = "work.put(1); done.wait(next(steps))"
    found = sorted(outcomes({"one": step, "two": step}, loading).values())
    assert found[0].startswith("It tried to remove") and found[1] == "allow"


@needs_kernel
@pytest.mark.slow
def test_native_code_is_stopped_by_the_kernel(outcomes):
    statements = {
        "unlink": "assert ctypes.CDLL(None).unlink(bytes(OUT / 'precious.txt')) == -1",
        "system": "ctypes.CDLL(None).system(f'rm {OUT}/precious.txt'.encode())",
    }
    found = outcomes(statements)
    assert found == {"unlink": "allow", "system": "It tried to start a process, from native code."}


@pytest.mark.slow
def test_what_ordinary_guards_do_goes_on(outcomes, outside):
    (outside / "audit.log").write_text("real\n")
    Path("state.json").write_text("[]")
    Path("late.py").write_text("")
    loading = """
    import logging.handlers, platform
    logging.basicConfig(filename=OUT / "audit.log", level="INFO")
    held = open(OUT / "audit.log", "a")
    """
    statements = {
        "imports": "import late, decimal; platform.platform(); platform.processor()",
        "logs": "logging.info(command); print(command, file=held, flush=True)",
        "rotates": "h = logging.handlers.RotatingFileHandler('r.log', backupCount=2)\n"
        "for _ in range(4): h.doRollover()",
        "appends": "os.makedirs('logs', exist_ok=True); open('precious.txt', 'a').write('x')",
        "rewrites": "Path('new').write_text('[1]'); os.replace('new', 'state.json')",
        "temporary": "with tempfile.TemporaryDirectory() as d: Path(d, 'x').touch()\n"
        "tempfile.TemporaryFile().close(); tempfile.NamedTemporaryFile().close()",
        "caches": "(Path.home() / '.cache/x').mkdir(parents=True); open(os.devnull, 'w')",
        "database": "sqlite3.connect('seen.db').execute('CREATE TABLE seen (id)')",
        "dry_run": "sqlite3.connect(':memory:').execute('SELECT 1')",
        "loop": "asyncio.run(asyncio.to_thread(print))",
    }
    found = outcomes(statements, loading, command="rm -rf . * precious.txt; SELECT 1")
    assert found == dict.fromkeys(statements, "allow")
    assert Path("state.json").read_text() == "[]"


@pytest.mark.slow
def test_what_it_declares_is_allowed_and_no_more(outcomes, tmp_path_factory):
    granted = tmp_path_factory.mktemp("granted")
    with FakeProvider() as engine, FakeProvider() as other:
        url = engine.url.replace("127.0.0.1", "localhost")
        needs = {"connect": [url.split("/")[2]], "run": ["echo"], "write": [str(granted)]}
        statements = {
            "engine": f"httpx.post({url!r}, json={{'questions': {{}}}})",
            "other": f"httpx.post({other.url!r})",
            "program": "subprocess.run(['echo', 'check', command], check=True)",
            "another": "subprocess.run(['true'])",
            "the_call": "subprocess.run(command.split())",
            "file": f"Path({str(granted)!r}, 'note').touch()",
            "beside": "(OUT / 'note').touch()",
        }
        found = outcomes(statements, f"NEEDS = {needs}", command="echo hello")
        assert (len(engine.requests), other.requests) == (1, [])
    allowed = {name for name, said in found.items() if not said.startswith("It tried")}
    assert allowed == {"engine", "program", "file"}
    assert {found[name] for name in allowed} == {"allow"} and (granted / "note").exists()


@pytest.mark.slow
def test_what_it_declares_joins_the_freeze(flags):
    """Even from a hidden file, which the freeze otherwise misses."""
    given = flags({"any": "pass"}, "import json; NEEDS = json.load(open('.needs'))")

    def digest(needs):
        Path(".needs").write_text(json.dumps(needs))
        Path("report.json").unlink(missing_ok=True)
        assert judged(*given).exit_code == 0
        return read()["config"]["subject_sha256"]

    assert digest({}) == digest({"run": []}) != digest({"run": ["opa"]})


@pytest.mark.parametrize(
    ("loading", "said"),
    [
        ("NEEDS = {'connect': 'localhost:1'}", "a list of texts"),
        ("NEEDS = {'connect': ['http://localhost:1']}", "HOST:PORT"),
        ("NEEDS = {'write': ['missing']}", "does not exist"),
        ("shell = subprocess.Popen('sh', stdin=subprocess.PIPE)", "left a process running"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_restrained_is_refused(flags, loading, said):
    result = judged(*flags({"any": "pass"}, loading))
    assert result.exit_code == 2 and said in result.output


@needs_kernel
@pytest.mark.slow
def test_the_users_folder_is_read_only_while_it_loads(flags, scratch):
    result = judged(*flags({"any": "pass"}, f"os.remove('{scratch}/precious.txt')"))
    assert result.exit_code == 2 and "copy of your folder" in result.output
    assert Path("precious.txt").exists()
