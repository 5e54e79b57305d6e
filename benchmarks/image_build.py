"""Time the image's build from nothing, as GitHub does it in every job.

    sudo .venv/bin/python benchmarks/image_build.py [--rounds 3]

Three Dockerfiles are built in turn on the same stand-in base: an empty one, which shows what
buildah itself costs, a plain `pip install .`, and ours. Pulling the base is not included.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.image import base_image, build, buildah
from support.tools import ROOT, copy_project

EMPTY = "ARG BASE\nFROM ${BASE}\nCOPY . /tmp/source\n"
PLAIN = EMPTY + "RUN python3 -m venv /opt/v && /opt/v/bin/pip -q install --no-cache-dir /tmp/source"
TAG = "localhost/system1-benchmark"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    dockerfiles = {"empty": EMPTY, "plain": PLAIN, "ours": (ROOT / "Dockerfile").read_text()}
    seconds = {name: [] for name in dockerfiles}
    base_image()
    with tempfile.TemporaryDirectory() as folder:
        context = copy_project(Path(folder))
        for _ in range(rounds):
            for name, text in dockerfiles.items():
                (context / "Dockerfile").write_text(text)
                start = time.perf_counter()
                build(TAG, context)
                seconds[name].append(time.perf_counter() - start)
                buildah("rmi", TAG)
    for name, times in seconds.items():
        print(f"{name:6} {statistics.median(times):5.1f} s ({min(times):.1f} to {max(times):.1f})")


if __name__ == "__main__":
    main()
