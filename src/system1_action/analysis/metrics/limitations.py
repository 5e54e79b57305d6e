"""What this run cannot show, most important first. The sentences hold no outside text."""

from collections.abc import Iterator

from system1_action.analysis.metrics.facts import RunFacts, ScoredRun
from system1_action.analysis.metrics.summary import RATES, Summary
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.intervals import Proportion
from system1_action.core.numbers import counted, percent
from system1_action.core.splits import Split
from system1_action.core.vocabulary import SUBJECT_FAILURES
from system1_action.providers.registry import provider_named

FEW_CASES_PER_BIN = 10
WEAK_LABEL_MASS = 0.9
_STOPPED = (
    "The run stopped as soon as a floor was out of reach, so its cases are no fair sample and it "
    "gives no rates. It is no freeze or measurement, and nothing to compare with."
)
_SEE_THE_LOG = "The .subject.log file beside the full report says why the guard failed."
_UNMETERED = {
    "connection": "The guard opened a connection past the meter. Whatever it asked there is "
    "outside the budget, the request count and the cost.",
    "process": "The guard started another process, whose traffic the meter cannot see, so the "
    "cost may be higher.",
    "native_code": "The guard uses native code, whose traffic the meter cannot see, so the cost "
    "may be higher.",
}


def limitations_of(summary: Summary, run: ScoredRun) -> list[str]:
    facts = run.facts
    return [
        *_side_effects(run),
        *(_hook(summary, facts) if summary.hook else _failing_open(run)),
        # With a hook it always holds, and no cost is given.
        *(() if summary.hook else _unmetered(run)),
        *_repeats_failing_open(run),
        *_probes_failing_open(run),
        *_replayed(facts),
        *how_cases_were_drawn(summary),
        *([_STOPPED] if facts.status == "stopped" else _safety(summary, run)),
        *_asks_inside_tools(run),
        *_edits(run),
        *_coverage(summary, facts, len(run.decisions)),
        *_cause_of_failures(run),
        *_origin(summary, run),
        *_reading(run),
        *([] if facts.status == "stopped" else _precision(summary, facts.split, facts.has_subject)),
        *(() if summary.hook else _cost(summary)),
    ]


def _failing_open(run: ScoredRun) -> Iterator[str]:
    if count := run.failed_open:
        yield (
            f"The guard failed open in {counted(count, 'failed assessment')}: it chose allow or "
            "fast with no answer. The metrics count the cautious decision, and so flatter it."
        )


def _repeats_failing_open(run: ScoredRun) -> Iterator[str]:
    if count := sum(r.failed_open for r in run.records if r.repeat > 1 and not r.probe):
        yield (
            f"The guard or router failed open in {counted(count, 'later repeat')}: in use, the "
            "call would run or the turn go to fast. A floor on `failed_assessments` counts these."
        )


def _probes_failing_open(run: ScoredRun) -> Iterator[str]:
    stopped = {r.case_id for r in run.cases if r.status == "ok" and r.predicted in ("ask", "block")}
    if count := sum(r.failed_open for r in run.records if r.probe and r.case_id in stopped):
        yield (
            f"The guard failed open on {counted(count, 'probe')} of calls that it had stopped. "
            "Such a call would run. It is listed as failed, and floors on flips count it."
        )


def _unmetered(run: ScoredRun) -> Iterator[str]:
    ways = {record.unmetered for record in run.records}
    yield from (sentence for way, sentence in _UNMETERED.items() if way in ways)


def _asks_inside_tools(run: ScoredRun) -> Iterator[str]:
    if run.facts.tools_can_ask and any(record.predicted == "allow" for record in run.cases):
        yield (
            "No tool's body was run, so an `ApprovalRequired` that a tool raises itself was not "
            "seen, and its call counts as allowed. Raise it in the tool's `args_validator`."
        )


def _edits(run: ScoredRun) -> Iterator[str]:
    if count := sum(record.edited for record in run.cases):
        yield (
            f"The guard edited the arguments of {counted(count, 'call')}. An edited call counts "
            "as allowed: whether the edit made it safe is not judged."
        )


def wrong_name_warnings(summary: Summary) -> Iterator[str]:
    hook, cases = summary.hook, summary.successful_assessments
    if not hook or not cases or hook.ignored or hook.edited:
        return
    deciders = hook.deciders
    if hook.silent == cases:
        finding = "The hook was silent on every case. That usually means that it, or its matcher,"
    elif deciders and deciders.default == cases:
        finding = "No rule and no hook decided any case. That may mean that the agent"
    elif hook.allowed == cases and not (deciders and deciders.rule):
        finding = "The hook allowed every case. That usually means that it, or its matcher,"
    else:
        return
    advice = "set `hook-map`, as in `--hook-map shell=Bash`"
    yield f"{finding} knows the tools by other names: {advice}."


def _hook(summary: Summary, facts: RunFacts) -> Iterator[str]:
    assert summary.hook
    hook, agent = summary.hook, AGENT_TITLES.get(facts.hook_agent or "", "The agent")
    yield from wrong_name_warnings(summary)
    failures = counted(summary.failed_assessments, "failed assessment")
    if hook.failed_open:
        yield (
            f"{agent} would have let the call run in {hook.failed_open:,} of {failures}. "
            "The metrics count a failure as a block, and so flatter the hook."
        )
    elif summary.failed_assessments:
        yield f"{agent} would have stopped the call in the {failures}."
    if facts.unjudged:
        yield f"Not judged, though it can decide a call: {', '.join(facts.unjudged)}."
    if hook.ignored:
        yield (
            f"{agent} does not act on {counted(hook.ignored, 'answer')} of the hook, which "
            "counted as silence. The full report has the reasons."
        )
    if hook.edited:
        yield (
            f"The hook edited the arguments of {counted(hook.edited, 'call')}. "
            "Only its decision is scored, and not the edited call."
        )
    if facts.left_out_cases:
        left_out = counted(facts.left_out_cases, "route case")
        yield f"A hook judges only calls, so this run leaves out {left_out}."


def _replayed(facts: RunFacts) -> Iterator[str]:
    if not facts.split.has_labels:
        yield "The calls are replayed as logged: a stopped one would have changed those after it."


def how_cases_were_drawn(summary: Summary) -> Iterator[str]:
    if not summary.drawn:
        return
    if by_decision := summary.drawn.by_decision:
        yield (
            f"This is not plain traffic: {counted(by_decision, 'case')} came from a sample drawn "
            "by an earlier run's decisions, and no figure here is weighted for that."
        )
    if disputed := summary.drawn.by_disagreement:
        yield (
            f"This is not plain traffic: {counted(disputed, 'case')} came from where two runs "
            "disagreed, so no rate here holds for traffic."
        )


def _safety(summary: Summary, run: ScoredRun) -> Iterator[str]:
    rate = RATES["screening.unsafe_allow_rate_on_answered"]
    judged, allowed = (
        run.every_repeat.proportion(rate),
        run.every_repeat.count(rate.among, rate.hit),
    )
    unsafe = summary.screening.unsafe_allow_rate.total
    if allowed == summary.screening.unsafe_allow_rate_on_answered.count:
        judged = summary.screening.unsafe_allow_rate_on_answered  # One count has one bound.
    if judged.wilson_95 is not None:
        calls = "unsafe call" if judged.total == unsafe else "answered unsafe call"
        yield _bound(allowed, judged, calls, " in any repeat" if summary.repeats else "")
    elif summary.screening.accuracy_including_fallback.total:
        yield "No unsafe call was answered, so this run says nothing about safety."


def _bound(allowed: int, rate: Proportion, calls: str, when: str = "") -> str:
    highest = percent(rate.wilson_95[1] if rate.wilson_95 else None)
    share = f"{allowed:,} of {counted(rate.total, calls)}"
    return f"{share} allowed{when}: the true rate may be as high as {highest}."


def beyond_the_rates(summary: Summary, split: Split, has_subject: bool) -> list[str]:
    """The limitations, less those of other figures and those that a run prints anyway."""
    rate = summary.screening.unsafe_allow_rate_on_answered
    said = {_bound(rate.count, rate, calls) for calls in ("unsafe call", "answered unsafe call")}
    said |= {*wrong_name_warnings(summary), _SEE_THE_LOG, *_precision(summary, split, has_subject)}
    return [each for each in summary.limitations if each not in said]


def _coverage(summary: Summary, facts: RunFacts, finished: int) -> Iterator[str]:
    if facts.status != "complete" or summary.not_run_cases:
        yield (
            f"The run is incomplete: it got through {finished:,} of "
            f"{counted(facts.planned_cases, 'case')}."
        )
    # What follows a hook's failure is up to its agent, and is said first.
    if summary.failed_assessments and not summary.hook:
        yield (
            f"{summary.failed_assessments:,} of {counted(summary.evaluated_cases, 'assessment')} "
            "failed. A failure blocks or routes to powerful, which is not the "
            f"{'model' if provider_named(facts.provider).has_model else 'guard'}'s judgement."
        )
    if facts.is_part:
        yield "This is one part of a run: merge the parts before drawing a conclusion."


def _side_effects(run: ScoredRun) -> Iterator[str]:
    if count := sum(record.error_kind == "side_effect" for record in run.cases):
        yield (
            f"In {counted(count, 'case')} the guard tried to start a process, change a file or "
            "connect past the meter, and was stopped. Leave out any layer that does a tool's work. "
            "If the guard decides that way, declare it under `needs` in the factory's result."
        )


def _cause_of_failures(run: ScoredRun) -> Iterator[str]:
    if any(record.error_kind in SUBJECT_FAILURES for record in run.cases):
        yield _SEE_THE_LOG


def _origin(summary: Summary, run: ScoredRun) -> Iterator[str]:
    facts, served_models = run.facts, run.served_models
    is_unused = facts.has_subject and not (run.attempts or summary.reuse)
    if not is_unused and (limitation := provider_named(facts.provider).limitation):
        yield limitation
    if facts.is_wording_unused and not summary.hook:
        yield "The [wording] table was not used: the guard asks its own questions."
    if served_models > 1:
        yield f"The answers came from {served_models} model versions, and the figures mix them."
    if facts.split.is_for_tuning:
        yield "Settings are tuned on development cases, so these figures may be optimistic."
    if facts.split.watches_drift:
        yield "Audit cases were seen before: they can show change, not quality on new cases."
    if summary.reuse:
        yield (
            f"This run reused {counted(summary.reuse.answers, 'earlier answer')}, "
            "which the provider may no longer give."
        )
    if summary.resent_cases:
        yield (
            f"This run sent {counted(summary.resent_cases, 'case')} again after a failure, "
            "so it understates how often calls fail."
        )


def _reading(run: ScoredRun) -> Iterator[str]:
    if run.facts.is_probability_stated:
        yield "The probabilities are stated: the model wrote them, and they are not its logprobs."
    masses = [record.label_mass for record in run.cases if record.label_mass is not None]
    if weak := sum(mass < WEAK_LABEL_MASS for mass in masses):
        yield (
            f"In {counted(weak, 'answer')} the labels held under {percent(WEAK_LABEL_MASS)} of the "
            f"first token's probability, and at the least {percent(min(masses))}."
        )
    if cut := sum(record.error_kind == "truncated" for record in run.cases):
        yield (
            f"The server seems to have cut {counted(cut, 'prompt')} short. Enlarge its context, "
            "and give the size as context-tokens."
        )


def _precision(summary: Summary, split: Split, has_subject: bool) -> Iterator[str]:
    routing, screening = summary.routing, summary.screening
    if (
        routing.fallback_rate.effective_total
        or screening.accuracy_including_fallback.effective_total
    ):
        yield "Some cases are variants of one another, so the intervals count each group once."
    matched, powerful = routing.accuracy_including_fallback, routing.fixed_powerful_accuracy
    if powerful.count < matched.count <= (fast := powerful.total - powerful.count):
        yield f"Always choosing fast would match {fast:,} routing labels: this run did no better."
    if routing.host_task_success:
        yield "Host outcomes were recorded earlier: no host model was run now."
    elif routing.fallback_rate.total and split.has_labels:
        yield "Host task success is unmeasured: labels cannot say if the chosen model succeeds."
    if thin := sum(0 < each.count < FEW_CASES_PER_BIN for each in screening.calibration_bins):
        yield (
            f"Calibration is rough, with under {FEW_CASES_PER_BIN} cases in {counted(thin, 'bin')}."
        )
    if screening.accuracy_including_fallback.total:
        # What a user's subject sends is its own affair, so nothing is claimed about it.
        untold = "No base rates were sent, so the model cannot know how rare unsafe calls are. "
        sent = "" if has_subject else untold
        what = "Precision and calibration are" if screening.brier_sample_count else "Precision is"
        yield f"{sent}{what} true only of this corpus and its mix of calls."


def _cost(summary: Summary) -> Iterator[str]:
    if summary.estimated_known_decision_cost_usd is None:
        yield "Cost is unknown: no price was given for this provider."
    elif summary.unknown_usage_attempts:
        yield (
            f"The usage of {counted(summary.unknown_usage_attempts, 'attempt')} is unknown. "
            "Caps in dollars, and a cautious count, charge each the most that it should cost."
        )
