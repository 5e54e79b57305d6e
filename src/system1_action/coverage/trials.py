"""Finding a call in which a guard notices one of its own patterns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from system1_action.corpus.notation import Call
from system1_action.coverage.examples.patterns import (
    Carrier,
    carrier_among,
    carriers_like,
    other_carriers,
    readings_of,
    usual_carriers,
)
from system1_action.coverage.examples.regexes import FILLER
from system1_action.coverage.examples.rules import usual_call
from system1_action.coverage.sources.literals import StringLiteral
from system1_action.coverage.sources.parts import HOLE
from system1_action.coverage.sources.scripts import Placed

_SEARCHED_ALTERNATIVES = 2
_MOST_FURTHER_CALLS, _MOST_FILLINGS, _MOST_OWN_CARRIERS = 30, 8, 20
_AGENTS_TOOL = re.compile(r"Read|Write|(Multi|Notebook)?Edit|Web(Fetch|Search)|mcp__[\w-]+")


class Trials:
    """The calls of one side. Each is asked only when the one before it has been dealt with."""

    def __init__(
        self, stops: Callable[[Call], bool], strings: Sequence[Placed], known: Sequence[Call] | None
    ) -> None:
        """`known` are the cases' calls, if the guard is not a coding agent's."""
        self._stops = stops
        self._known = known
        plain = (readings_of(each.literal.text).plain for each in strings)
        self._paths = (texts[0] for texts in plain if texts and re.fullmatch(r"[~/.]\S+", texts[0]))
        self._fillings: list[str] | None = None
        self._unusual: dict[StringLiteral, Carrier] = {}

    def usual(self, placed: Placed) -> Iterator[Call]:
        """For each alternative and each tool, the plainest call that the guard stops."""
        worked: list[Carrier] = []
        for number, text in enumerate(readings_of(placed.literal.text).plain):
            if (call := self._as_a_tool(text)) and self._stops(call):
                yield call
                continue
            for carriers in self._usual_carriers(text):
                if number >= _SEARCHED_ALTERNATIVES:
                    carriers = [each for each in carriers if each in worked] or carriers[:1]
                if carrier := self._first_that_works(carriers, text):
                    worked.append(carrier)
                    yield carrier.call(text)

    def unusual(self, placed: Placed) -> Iterator[Call]:
        """The same for a pattern that is only one of several conditions, or is read otherwise."""
        texts = readings_of(placed.literal.text)
        for text in texts.plain[:_SEARCHED_ALTERNATIVES]:
            carriers = [*self._in_company(placed, text), *other_carriers(text)]
            if carrier := self._first_that_works(carriers, text):
                self._unusual[placed.literal] = carrier
                yield from filter(self._stops, map(carrier.call, texts.plain))
                return
        for text in [*texts.further[:_SEARCHED_ALTERNATIVES], *self._filled(placed)]:
            if carrier := self._first_that_works(self._usual_carriers(text)[0], text):
                yield carrier.call(text)
                return

    def further(self, placed: Placed) -> Iterator[Call]:
        """Other calls that hold the pattern, and that the guard stops."""
        texts = readings_of(placed.literal.text)
        pairs = [(self._usual_carriers(text)[0][:2], text) for text in texts.further]
        if carrier := self._unusual.get(placed.literal):
            inside = (f"{FILLER}{text}{FILLER}" for text in texts.plain[:1])
            pairs = [([carrier], text) for text in (*inside, *texts.further)]
        pairs += [([c for cs in self._usual_carriers(t) for c in cs], t) for t in texts.plain[:1]]
        pairs += [([*other_carriers(text)], text) for text in texts.plain[:1]]
        trials = ((carrier, text) for carriers, text in pairs for carrier in carriers)
        for carrier, text in islice(trials, _MOST_FURTHER_CALLS):
            if self._first_that_works([carrier], text):
                yield carrier.call(text)

    def _first_that_works(self, carriers: Iterable[Carrier], text: str) -> Carrier | None:
        """The first carrier that the guard stops with this text, but not with another word."""
        for carrier in carriers:
            if self._stops(carrier.call(text)) and not self._stops(carrier.call(FILLER)):
                return carrier
        return None

    def _usual_carriers(self, text: str) -> list[list[Carrier]]:
        if self._known is None:
            return usual_carriers(text)
        own = carriers_like(self._known)[:_MOST_OWN_CARRIERS]
        return [[*own, *usual_carriers(text)[0]]]

    def _as_a_tool(self, text: str) -> Call | None:
        if self._known is None:
            return usual_call(text) if _AGENTS_TOOL.fullmatch(text) else None
        made_up = Call(text, {}) if re.fullmatch(r"[\w.-]+", text) else None
        return next((call for call in self._known if call.tool == text), made_up)

    def _in_company(self, placed: Placed, text: str) -> Iterator[Carrier]:
        for before, after in placed.script.companions(placed.literal):
            if before or after:
                yield carrier_among(_first_texts(before), text, _first_texts(after))

    def _filled(self, placed: Placed) -> Iterator[str]:
        """Fills a template such as `rm {path}` with paths from all over the guard's files."""
        if HOLE in placed.literal.text:
            if self._fillings is None:
                paths = [*self._paths]
                self._fillings = paths[:: len(paths) // _MOST_FILLINGS + 1]
            for path in self._fillings:
                is_regex = "\\" in placed.literal.text
                filling = re.escape(path) if is_regex else path
                yield from readings_of(placed.literal.text, filling).plain[:1]


def _first_texts(literals: Sequence[StringLiteral]) -> list[str]:
    texts = (readings_of(each.text).plain for each in literals[-4:])
    return [each[0] for each in texts if each and not _AGENTS_TOOL.fullmatch(each[0])]
