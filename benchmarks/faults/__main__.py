"""Run the fault campaign and print its counts. Exits 1 if any that must be 0 is not."""

import argparse
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from math import inf

from benchmarks.faults import inside, outages
from benchmarks.faults.judge import APART, VIOLATIONS, judge
from benchmarks.faults.scenario import scenario_for
from benchmarks.faults.trial import play

from support.forked import Forker

# A run mostly waits: for a timeout, a pause before a retry, or the disk.
SIDE_BY_SIDE = 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="of the command")
    parser.add_argument("--seed", type=int, default=0, help="of the first run; the rest follow")
    parser.add_argument("--outages", type=int, help="of the action, drawn by the seed; default all")
    parser.add_argument("--seconds", type=int, default=inf, help="then start no further run")
    parser.add_argument("--only", choices=["command", "action"])
    parser.add_argument("--explain", action="store_true", help="print the logs of a bad run")
    options = parser.parse_args()
    options.deadline = time.monotonic() + options.seconds

    broken = 0
    if options.only != "action":
        seeds = range(options.seed, options.seed + options.runs)
        with Forker(inside.__name__) as forker:
            broken += campaign("command", play, map(scenario_for, seeds), forker, options)
    if options.only != "command":
        with Forker(inside.__name__, *outages.PRELOAD) as forker:
            plans = [*outages.outages(forker)]
            print(f"\nThe action has {len(plans):,} possible outages")
            plans = outages.shuffled(plans, options.seed)[: options.outages]
            broken += campaign("action", outages.suffer, plans, forker, options)
    print(f"\n{sum(os.times()[:4]):.0f} CPU-seconds")
    return broken > 0


def campaign(subject, carry_out, plans, forker, options):
    started, counts, happened, peak = time.monotonic(), Counter(), Counter(), 0
    runs = 0

    def in_time(plan):
        return time.monotonic() < options.deadline and (plan, *carry_out(plan, forker))

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        for plan, outcome, events in takewhile(bool, pool.map(in_time, plans)):
            runs += 1
            found = judge(outcome)
            if broken := {name: found[name] for name in VIOLATIONS if found[name]}:
                print(broken, *outcome.wrong_endings, plan, flush=True)
                print(*(part.log for part in outcome.parts if "Traceback" in part.log), end="")
                if options.explain:
                    print(*outcome.requests, *outcome.parts, sep="\n")
            peak = max(peak, events.pop("peak bytes", 0))
            counts += found
            happened += events + Counter(requests=len(outcome.requests))

    print(f"\n{runs:,} runs of the {subject} in {time.monotonic() - started:.0f} s")
    if peak:
        print(f"The largest process took {peak / 1e6:.0f} MB")
    _table("Must be 0", {name: counts[name] for name in VIOLATIONS})
    _table("Counted apart", {name: counts[name] for name in APART})
    _table("What happened", dict(sorted(happened.items())))
    return sum(counts[name] for name in VIOLATIONS)


def _table(title, counts):
    print(f"\n{title}", *(f"{count:8,}  {name}" for name, count in counts.items()), sep="\n")


sys.exit(main())
