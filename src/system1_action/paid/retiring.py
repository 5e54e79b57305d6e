"""Moving the held-out cases that the ledgers know as spent to the audit split."""

from collections.abc import Sequence
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import decode_text, parse_json, read_bytes, write_file
from system1_action.core.numbers import counted
from system1_action.core.splits import Split
from system1_action.corpus.growing import rewrite
from system1_action.corpus.loading import (
    MAX_CORPUS_BYTES,
    corpus_path,
    parse_corpus,
)
from system1_action.corpus.privacy import keep_out_of_git
from system1_action.corpus.retiring import move_to_audit, with_their_groups
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.heldout import spent_case_ids


def retire_spent(
    name: str, ledgers: Sequence[Ledger], output: Path | None, *, advice: str
) -> tuple[int, list[str]]:
    """Rewrites the corpus, or writes `output`. Returns how many cases moved, and lines to print.

    `advice` says how to reach another ledger, in case these know of no spent case.
    """
    path = corpus_path(name)
    content = read_bytes(path, limit=MAX_CORPUS_BYTES)
    corpus = parse_corpus(parse_json(decode_text(content, name=name), name=name), name=name)
    heldout = corpus.split(Split.HELDOUT)
    spent = {case_id for ledger in ledgers for case_id in spent_case_ids(ledger, heldout)}
    where = " or ".join(ledger.name for ledger in ledgers)
    if not any(run.heldout_cases for ledger in ledgers for run in ledger.read().runs.values()):
        raise Refusal(f"No held-out run is known to the ledger in {where}.{advice}")
    retired = with_their_groups(corpus, spent)

    rewritten = move_to_audit(content.decode(), corpus, retired).encode()
    notes = keep_out_of_git(output) if output and corpus.private else []
    if output:
        write_file(output, rewritten)
    elif retired:
        rewrite(path, rewritten)

    if not retired:
        return 0, [*notes, f"No held-out case of {name} is spent in {where}.{advice}"]
    moved = counted(len(spent), "spent case")
    if variants := len(retired) - len(spent):
        moved += f", and {variants:,} more of the same groups,"
    return len(retired), [
        *notes,
        f"Moved {moved} to audit in {output or name}.",
        f"Left in heldout: {counted(len(heldout) - len(retired), 'case')}.",
        "The corpus has changed, so the next held-out run needs a new development run.",
    ]
