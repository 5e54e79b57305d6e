"""`check(request)`: the one gate behind `system1 check` and the action."""

from dataclasses import dataclass, replace

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.check import findings
from system1_action.check.history import Unobtainable
from system1_action.check.must import dropped_tests
from system1_action.check.one_guard import GuardCheck
from system1_action.check.request import Request
from system1_action.check.sides import Side
from system1_action.check.terms import Cases, cases_of, config_of, loosened_floors, settings_of
from system1_action.core.errors import Refusal
from system1_action.core.escape import Outside
from system1_action.runs.checked import Checked
from system1_action.settings.declared import Settings
from system1_action.settings.loading import MAX_CONFIG_BYTES
from system1_action.subjects.registry import each_guard, runs_user_code


@dataclass(frozen=True)
class Terms:
    """What each side's `system1.toml` comes to."""

    own: Settings
    of_base: Settings | None
    """None without a base."""
    is_first: bool = False
    """The base has no usable settings, so it is judged under the change's."""

    @property
    def runs_code(self) -> bool:
        return any(runs_user_code(dict(each)) for each in (self.own, self.of_base) if each)


def terms_of(request: Request) -> Terms:
    """Reads data alone, so that a caller can first decide whether any code may run."""
    base, own = request.sides.base, settings_of(request.sides.change, request.flags)
    if base is None:
        return Terms(own, None)
    if base.read(config_of(request.flags), limit=MAX_CONFIG_BYTES) is None:
        return Terms(own, own.model_copy(update={"floors": {}}), is_first=True)
    try:
        return Terms(own, settings_of(base, request.flags))
    except Refusal:  # Refusing would also block the change that mends the file.
        return Terms(own, own, is_first=True)


def check(request: Request) -> Checked:
    """Raises `Refusal` if the change's own settings, corpus or guard cannot be used."""
    sides, terms = request.sides, terms_of(request)
    own_cases = cases_of(sides.change, terms.own.corpus, is_private=request.readers == "owner")
    base_cases = _base_cases(sides.base, terms.of_base)
    floors = (terms.of_base or terms.own).floors
    checks = [
        GuardCheck(request, agent, own_cases, base_cases, floors, is_first=terms.is_first).run(
            of_base, own
        )
        for agent, of_base, own in _guards(request, terms)
    ]
    calls = [call for each in checks for call in each.calls]
    found: list[Finding] = [finding for each in checks for finding in each.findings]
    guards = [each.result for each in checks if each.result]
    names_a_crash = any(finding.kind == "crash" for finding in found)
    found += findings.of_calls(calls, guards, floors, names_a_crash=names_a_crash)
    if loosened := loosened_floors(floors, terms.own.floors):
        found.append(findings.loosened(loosened))
    if terms.of_base:
        found += dropped_tests(terms.of_base.must, terms.own.must)
    if sides.base is None:
        found.append(findings.no_base())
    elif all(finding.severity < Severity.DOUBT for finding in found):
        found = [findings.all_in_all(calls, guards), *found]
    asides = [aside for each in checks for aside in each.asides]
    if conflicts := sides.conflicts:
        said = [Outside(conflicts[0]), " conflicts with the base, whose edit of it was left out."]
        asides.append(said)
    if terms.own.floors != floors and not loosened:
        asides.append(["The change's new floors apply once it is merged."])
    edits = {tuple(edit): edit for each in checks for edit in each.edits}
    result = Checked(
        findings=findings.in_order(found),
        readers=request.readers,
        calls=calls,
        guards=guards,
        edits=[*edits.values()],
        asides=asides,
        base_name=request.base_name if sides.base else None,
        base_commit=request.base_commit,
        acceptance=request.acceptance,
    )
    return _without_cases(result) if request.readers == "totals" else result


def _base_cases(base: Side | None, settings: Settings | None) -> Cases | None:
    try:
        return cases_of(base, settings.corpus, is_private=False) if base and settings else None
    except Unobtainable:
        raise
    except Refusal:  # The change may be the one that adds or mends the corpus.
        return None


def _guards(request: Request, terms: Terms) -> list[tuple[str, Settings | None, Settings | None]]:
    """Each agent, with the settings of its guard on the base and in the change."""

    def guards(side: Side | None, settings: Settings | None) -> dict[str, Settings]:
        if not (side and settings):
            return {}
        return each_guard(settings, side.folder) if settings.hook_settings else {"": settings}

    own = guards(request.sides.change, terms.own)
    if terms.is_first:
        return [(agent, settings, settings) for agent, settings in own.items()]
    of_base = guards(request.sides.base, terms.of_base)
    if terms.runs_code and not runs_user_code(dict(terms.own)):
        own = {}  # The built-in guard is no successor of the user's own.
    # A hook that was judged alone may now be judged with its agent's file, or the reverse.
    if "" in of_base and own:
        of_base = {next(iter(own)): of_base[""]}
    elif "" in own and of_base:
        own = {next(iter(of_base)): own[""]}
    return [(agent, of_base.get(agent), own.get(agent)) for agent in of_base | own]


def _without_cases(result: Checked) -> Checked:
    return replace(
        result,
        findings=[each._replace(cases=(), detail=(), examples=()) for each in result.findings],
        calls=(),
        guards=[replace(guard, older_mistakes=()) for guard in result.guards],
        edits=(),
    )
