"""Time whole processes against one loopback provider. docs/performance.md has the results.

It installs this checkout, and each peer, into an environment of its own under --tools.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path

from provider import Provider, provider, tls_for
from workload import QUESTION

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RUNTIME = ROOT / "requirements/runtime.txt"
PEERS = {"jev-eval": "jev-eval==1.2.0", "jevassert": "jevassert==0.2.1"}
AT_ONCE = 16
LATENCY_SECONDS = 0.1
Command = list[object]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    processor_seconds: float


def install(tools: Path, *, with_peers: bool) -> None:
    def pip(name: str, *arguments: object) -> None:
        if not (tools / name).exists():
            subprocess.run([sys.executable, "-m", "venv", tools / name], check=True)
        command = [tools / name / "bin/pip", "install", "--quiet", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)

    pip("system1", "--require-hashes", "-r", RUNTIME)
    pip("system1", "--no-deps", "--force-reinstall", ROOT)
    for name, requirement in PEERS.items() if with_peers else ():
        pip(name, requirement)


@contextmanager
def workload(count: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from that of its parent.
        code = "import sys, pathlib, workload as w; w.write_workload(pathlib.Path(sys.argv[1]), %d)"
        subprocess.run([sys.executable, "-c", code % count, folder], cwd=HERE, check=True)
        yield Path(folder)


def timed(commands: list[Command], folder: Path, url: str = "") -> Timing:
    """Every address that a tool could default to is pointed at the loopback provider."""
    env = {"PATH": os.environ["PATH"], "JEV_API_KEY": "none", "TYPESAFE_API_KEY": "none"}
    env |= {"TYPESAFE_AI_BASE_URL": url, "TYPESAFE_BASE_URL": url}
    if url.startswith("https"):
        env["SSL_CERT_FILE"] = str(folder / "trusted.pem")
    started, peak, processor = time.perf_counter(), 0, 0.0
    for command in commands:
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                [*map(str, command)], cwd=folder, env=env, stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                sys.exit(f"{command[:2]} failed:\n{log.read().decode()[-2000:]}")
        peak = max(peak, usage.ru_maxrss)
        processor += usage.ru_utime + usage.ru_stime
    return Timing(time.perf_counter() - started, peak * 1024 / 1e6, processor)


def our_run(tools: Path, url: str, count: int, output: str, *flags: object) -> Command:
    return [
        *(tools / "system1/bin/system1", "run", "--split", "development", "--allow-paid"),
        *("--provider", "systemone", "--base-url", url, "--input-usd-per-million", 0.042),
        *("--corpus", "corpus.json", "--max-requests", count, "--max-rate", 0),
        *("--output", output, "--state", f"{output}.state", *flags),
    ]


def contenders(
    tools: Path, url: str, count: int, output: str, at_once: int | None = None
) -> dict[str, list[Command]]:
    """Without `at_once`, each tool keeps its default. jev-eval has no such setting."""
    workers: Command = [at_once] if at_once else []
    flags: Command = ["--concurrency", at_once] if at_once else []
    jev_eval, jevassert = (tools / name / "bin" / name for name in PEERS)
    python, question = tools / "system1/bin/python", json.dumps(QUESTION)
    cache, recording = ["--cache", f"{output}.cache"], f"{output}.recording"
    return {
        "bare httpx loop": [[python, HERE / "bare_loop.py", url, "rows.jsonl", question, *workers]],
        "system1": [our_run(tools, url, count, output, *flags)],
        "jev-eval": [
            [jev_eval, "run", "--data", "rows.jsonl", "--config", "questions.json", *cache],
            [jev_eval, "report", *cache],
        ],
        "jevassert": [
            [jevassert, "record", "pack", "-o", recording, "--base-url", url, *flags],
            [jevassert, "check", "pack", "-p", recording],
        ],
    }


def answered_all(server: Provider, count: int) -> float:
    requests, seconds = server.take_counts()
    if requests != count:
        sys.exit(f"The provider saw {requests} requests for {count} cases.")
    return seconds


def race(tools: Path, rounds: int, counts: Sequence[int], names: Sequence[str]) -> None:
    for count in counts:
        timings: dict[str, list[Timing]] = {}
        with workload(count) as folder, provider() as server:
            for round_ in range(rounds):  # Interleaved, so that a slow minute slows them all.
                commands = contenders(tools, server.url, count, f"r{round_}")
                for name in names:
                    timings.setdefault(name, []).append(timed(commands[name], folder, server.url))
                    answered_all(server, count)
        medians = {name: statistics.median(t.seconds for t in ts) for name, ts in timings.items()}
        print(f"\n{count:,} cases, median of {rounds}")
        for name, seconds in medians.items():
            ratio = seconds / medians["bare httpx loop"]
            peak = max(timing.megabytes for timing in timings[name])
            processor = statistics.median(timing.processor_seconds for timing in timings[name])
            print(f"  {name:16} {seconds:6.2f} s  {ratio:5.2f} x bare  {peak:4.0f} MB", end="  ")
            print(f"{processor:.2f} s of processor time")


def hosted(tools: Path, rounds: int, names: Sequence[str], count: int = 1000) -> None:
    """As against a hosted provider: over TLS, with latency, and many requests at once."""
    timings: dict[str, list[tuple[Timing, float]]] = {name: [] for name in names}
    (authorities,) = tools.glob("system1/lib/*/site-packages/certifi/cacert.pem")
    with (
        workload(count) as folder,
        provider(LATENCY_SECONDS, tls_for(folder, authorities)) as server,
    ):
        for round_ in range(rounds):
            commands = contenders(tools, server.url, count, f"r{round_}", AT_ONCE)
            for name in names:
                if name != "jev-eval" or not round_:  # One at a time, it takes minutes.
                    timing = timed(commands[name], folder, server.url)
                    timings[name].append((timing, answered_all(server, count)))
    least = ceil(count / AT_ONCE) * LATENCY_SECONDS
    print(f"\n{count:,} cases over TLS, {AT_ONCE} at once; the latency allows {least:.2f} s")
    for name, runs in timings.items():
        seconds = statistics.median(timing.seconds for timing, _ in runs)
        asking = statistics.median(span for _, span in runs)
        processor = statistics.median(timing.processor_seconds for timing, _ in runs)
        print(f"  {name:16} {seconds:6.2f} s  {seconds / least:6.3f} x", end="  ")
        print(f"{asking:.2f} s asking, {processor:.2f} s of processor time, median of {len(runs)}")


def profile(tools: Path, rounds: int) -> None:
    parts: dict[str, list[float]] = {}
    with workload(2000) as folder, provider() as server:
        for round_ in range(rounds):
            _, *arguments = our_run(tools, server.url, 2000, f"r{round_}")
            command = [tools / "system1/bin/python", HERE / "stopwatch.py", *arguments]
            total = timed([command], folder, server.url).seconds
            watch = json.loads((folder / "stopwatch.json").read_text())
            shares = {
                "HTTP exchanges": watch["post"],
                "fsync": watch["fsync"],
                "building, checking and recording": watch["ask"] - watch["post"] - watch["fsync"],
                "start-up, corpus and report": total - watch["ask"],
            }
            for name, seconds in shares.items():
                parts.setdefault(name, []).append(seconds)
    print(f"\nWhere 2,000 cases take their time, median of {rounds}")
    for name, times in parts.items():
        print(f"  {name:33} {statistics.median(times):5.2f} s")


def pacing(tools: Path, _: int) -> None:
    """From the provider's first request to its last answer, which leaves start-up aside."""

    def span(count: int, latency: float, *flags: object) -> float:
        with workload(count) as folder, provider(latency) as server:
            timed([our_run(tools, server.url, count, "r", *flags)], folder, server.url)
            return answered_all(server, count)

    seconds, dictated = span(60, 0.4, "--max-rate", 4, "--concurrency", 4), 59 / 4 + 0.4
    print(f"\n60 cases paced at 4 a second, 400 ms answers: {seconds:.2f} s", end=", ")
    print(f"{seconds / dictated - 1:+.2%} against {dictated:.2f} s")
    rate = 3200 / span(3200, 0.1, "--concurrency", 32)
    print(f"3,200 cases at concurrency 32, 100 ms answers: {rate:.0f} a second, {rate / 320:.1%}")


def copy_with_other_requests(report: Path, copy: Path) -> None:
    """As of another model. Two reports of the same requests would share more memory."""
    with report.open("rb") as lines, copy.open("wb") as file:
        for line in lines:
            file.write(re.sub(rb'(?<="request_sha256":")\w+', lambda found: found[0][::-1], line))


def scale(tools: Path, _: int) -> None:
    system1 = tools / "system1/bin/system1"
    timings: dict[str, list[Timing]] = {}
    for count in (10_000, 100_000):
        with workload(count) as folder, provider() as server:
            commands: dict[str, Command] = {
                "run": our_run(tools, server.url, count, "r"),
                "report": [system1, "report", "r"],
                "compare": [system1, "compare", "r", "other"],
                "sweep": [system1, "sweep", "r"],
                "corpus check": [system1, "corpus", "check", "corpus.json"],
            }
            for name, command in commands.items():
                if name == "compare":
                    copy_with_other_requests(folder / "r", folder / "other")
                timings.setdefault(name, []).append(timed([command], folder, server.url))
            answered_all(server, count)
    print("\n10,000 and 100,000 cases; n log n would be 12.5 x")
    for name, (small, large) in timings.items():
        print(f"  {name:13} {small.seconds:6.2f} s {large.seconds:7.2f} s", end="  ")
        print(f"{large.seconds / small.seconds:5.1f} x  {large.megabytes:5.0f} MB")


def size(tools: Path, _: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip: Command = [tools / "system1/bin/pip", "install", "--quiet", "--target", folder]
        for wanted in (["--require-hashes", "-r", RUNTIME], ["--no-deps", ROOT]):
            subprocess.run([*map(str, pip + wanted)], check=True)
        total = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    print(f"\nThe default install, with its bytecode: {total / 1e6:.1f} MB")


def main() -> None:
    ours = ["bare httpx loop", "system1"]
    parts: dict[str, Callable[[Path, int], None]] = {
        "hosted-alone": partial(hosted, names=ours),
        "start": partial(race, counts=[12], names=ours),
        "loop": partial(race, counts=[2000], names=ours),
        "peers": partial(race, counts=[12, 2000], names=[*ours, *PEERS]),
        "hosted": partial(hosted, names=[*ours, *PEERS]),
        "profile": profile,
        "pacing": pacing,
        "scale": scale,
        "size": size,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tools", type=Path, default=ROOT / ".tools/speed")
    arguments = parser.parse_args()
    # `peers` and `hosted` cover the first three.
    chosen = [arguments.only] if arguments.only else [*parts][3:]
    install(arguments.tools.resolve(), with_peers=bool({"peers", "hosted"} & {*chosen}))
    for name in chosen:
        parts[name](arguments.tools.resolve(), arguments.rounds)


if __name__ == "__main__":
    main()
