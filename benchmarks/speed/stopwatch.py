"""Runs `system1` with a stopwatch on its two waits, and writes the seconds to stopwatch.json.

A tracing profiler would slow the Python code and not the waits, and so misstate their shares.
"""

import atexit
import json
import os
import time
from collections import Counter
from pathlib import Path

from system1_action.__main__ import start
from system1_action.paid.meter.wire import Wire
from system1_action.runs.runner import Runner

seconds = Counter()


def watch(owner, name):
    function = getattr(owner, name)

    def watched(*arguments, **options):
        started = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            seconds[name] += time.perf_counter() - started

    setattr(owner, name, watched)


for watched in ((os, "fsync"), (Wire, "post"), (Runner, "ask")):
    watch(*watched)
atexit.register(lambda: Path("stopwatch.json").write_text(json.dumps(seconds)))
start()
