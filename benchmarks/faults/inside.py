"""Faults that are set off from inside the process, where the moment can be chosen exactly."""

import os
import pkgutil
import random
import sys
import time
from datetime import datetime
from pathlib import Path

from system1_action.core import records

STRUCK = "[the fault struck]"
_FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.truncate", "fcntl.flock"}
_YEAR = 365 * 86_400


def signal_at_file_step(number, step, while_reporting):
    """A real signal just before a file operation, counted from the start or from the report."""
    is_counting = not while_reporting

    def watch(event, arguments):
        nonlocal is_counting, step
        if event not in _FILE_EVENTS or step < 0:
            return
        # The first draft is of the report that says `running`; the last one replaces a file.
        folder, is_draft, _ = str(arguments[0]).partition(".report.json.")
        is_counting |= bool(is_draft) and Path(folder, "report.json").exists()
        step -= is_counting
        if step < 0:
            os.write(2, f"{STRUCK}\n".encode())
            os.kill(os.getpid(), number)

    sys.addaudithook(watch)


def jump_the_clock(seed):
    """Each reading of the wall clock is up to a year off. The machine's clock is not touched."""
    rng, true_time = random.Random(seed), time.time
    time.time = lambda: true_time() + rng.choice([0, 3600, _YEAR]) * rng.uniform(-1, 1)

    class Jumping(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    records.datetime = Jumping


def turn_off(method):
    """Make `module:Class.method` do nothing but return its first argument."""
    holder, _, name = f"system1_action.{method}".rpartition(".")
    setattr(pkgutil.resolve_name(holder), name, lambda _, first, *rest: first)


def set_to(name, value):
    """Give `module:NAME` another value."""
    module, _, attribute = f"system1_action.{name}".partition(":")
    setattr(pkgutil.resolve_name(module), attribute, value)
