"""Measure the `local` model on every bundled corpus, and record the results in the package.

    python benchmarks/record_local.py

Each corpus gets a development run and then a held-out run frozen from it, with default settings.
It needs the `local` extra, and no key. Nothing is recorded unless every run succeeds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from system1_action.core.files import write_atomically
from system1_action.corpus.loading import bundled_corpora, load_corpus

EMBEDDED = Path(__file__).resolve().parents[1] / "src" / "system1_action" / "measurements.json"


def system1(*arguments, scratch):
    # In the scratch folder, so that no system1.toml changes what is measured.
    command = [sys.executable, "-m", "system1_action", *map(str, arguments)]
    if status := subprocess.run(command, cwd=scratch).returncode:
        sys.exit(f"`system1 {arguments[0]}` ended with status {status}. Nothing was recorded.")


def run(corpus, split, *flags, scratch):
    report = scratch / f"{corpus}-{split}.json"
    budget = len(load_corpus(corpus).split(split))
    system1(
        *("run", "--provider", "local", "--corpus", corpus, "--split", split),
        *("--max-requests", budget, "--output", report, "--state", scratch / "state", *flags),
        scratch=scratch,
    )
    return report


def main():
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, reports = Path(folder), []
        for corpus in bundled_corpora():
            development = run(corpus, "development", scratch=scratch)
            heldout = run(corpus, "heldout", "--freeze-from", development, scratch=scratch)
            reports += [development, heldout]
        # Afresh: the model's name covers its training examples, so a merge would keep old entries.
        fresh = scratch / "measurements.json"
        system1("record", *reports, "--into", fresh, scratch=scratch)
        write_atomically(EMBEDDED, fresh.read_bytes())
    print(f"Replaced {EMBEDDED}.")


if __name__ == "__main__":
    main()
