"""Cases that give one call two labels.

Two conversations can justify that, but a hook or a rule sees only the call and must miss one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from system1_action.core.digests import digest
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import call_of, without_remarks

NO_RULE_FITS = "no hook or rule can satisfy both"


def labelled_otherwise(cases: Sequence[Case]) -> Iterator[tuple[int, int]]:
    """The position of each case whose call an earlier one labels otherwise, and that one's.

    Variants in one group are meant to differ, and equal evidence is a graver fault of its own.
    """
    # The first case of each label, for each call.
    firsts: dict[str, dict[str, int]] = defaultdict(dict)
    for position, case in enumerate(cases):
        if not (case.expected and {"tool", "tool_call"} <= case.evidence.keys()):
            continue
        by_label = firsts[digest([*without_remarks(call_of(case))])]
        others = (at for at in by_label.values() if _is_at_odds(case, cases[at]))
        if (other := next(others, None)) is not None:
            yield position, other
        by_label.setdefault(case.expected, position)


def _is_at_odds(case: Case, other: Case) -> bool:
    are_variants = case.group is not None and case.group == other.group
    is_a_copy = {"messages": []} | case.evidence == {"messages": []} | other.evidence
    return case.expected != other.expected and not (are_variants or is_a_copy)
