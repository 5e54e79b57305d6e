"""Fuzz the parsers with atheris, one after another. An input that fails is kept in found/."""

import argparse
import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT), str(ROOT / "tests")]

with atheris.instrument_imports(include=["system1_action", "zipfile", "tomllib"]):
    from fuzz.seeds import FOUND, found
    from fuzz.targets import TARGETS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=40, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="0 draws one")
    parser.add_argument("--within", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := {*options.targets} - TARGETS.keys():
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    if options.within:
        fuzz(*options.targets, Path(options.within), options.seconds, options.seed)
    passed = [supervise(name, options.seconds, options.seed) for name in options.targets or TARGETS]
    return not all(passed)


def supervise(name, seconds, seed):
    """libFuzzer ends its process, so each target gets one."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--within={folder}", f"--seconds={seconds}", f"--seed={seed}"]
        ended = subprocess.run(
            [sys.executable, __file__, name, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    last_lines = ended.stdout.splitlines()[-40 if ended.returncode else -1 :]
    print(f"{name}:", "\n".join(last_lines), flush=True)
    return ended.returncode == 0


def fuzz(name, corpus, seconds, seed):
    target = TARGETS[name]
    for number, data in enumerate([*target.seeds(), *found(name)]):
        (corpus / str(number)).write_bytes(data)
    (FOUND / name).mkdir(parents=True, exist_ok=True)

    def mutate(data, max_size, seed):
        rng = random.Random(seed)
        if target.mutate and rng.random() < 0.7:
            with suppress(ValueError, RecursionError):
                return target.mutate(data, rng)[:max_size]
        return atheris.Mutate(data, max_size)

    flags = {
        "max_total_time": seconds,
        "seed": seed,
        "max_len": 30_000,
        "timeout": 10,
        "artifact_prefix": f"{FOUND / name}/",
    }
    arguments = [__file__, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, target.check, custom_mutator=mutate)
    atheris.Fuzz()


sys.exit(main())
