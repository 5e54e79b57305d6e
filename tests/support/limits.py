"""The tables of docs/limits.md. Tests take their numbers from them, so they cannot go stale."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
_ROW = re.compile(r"^\| ([^|]+) \| ([\d,]+)( MB)?", re.MULTILINE)
_ROWS = _ROW.findall(_PAGE.read_text())

LIMITS = {what: int(n.replace(",", "")) * (10**6 if mb else 1) for what, n, mb in _ROWS}

# Each constant of the package, and the row that states it.
_STATED_BY = [
    ("corpus.loading.MAX_CORPUS_BYTES", "A corpus, or one imported file"),
    ("corpus.loading.MAX_CASES", "Cases in a corpus, rows in an import"),
    ("core.records.MAX_HOST_COST_USD", "A host model's `cost_usd`"),
    ("corpus.importing.rows.MAX_COLUMNS", "Columns of a sheet"),
    ("corpus.importing.rows._HEADER_WITHIN_ROWS", "Rows searched for a sheet's header"),
    ("corpus.importing.columns.MAX_NAMED_FILE_BYTES", "A file read by `--map-file`"),
    ("corpus.importing.workbooks.MAX_UNPACKED_BYTES", "A workbook, unpacked"),
    (
        "corpus.importing.workbooks.MAX_PACKING_RATIO",
        "A workbook's growth when unpacked, beyond 10 MB",
    ),
    ("corpus.importing.workbooks.MAX_CELLS", "Cells in a workbook, empty ones included"),
    ("corpus.importing.workbooks.MAX_CELL_CHARACTERS", "A cell exported to xlsx"),
    ("corpus.importing.logs.streaming.MAX_RECORD_BYTES", "One record of a log"),
    ("corpus.importing.variants.MAX_VARIANTS", "Rows of `--variants`"),
    ("settings.loading.MAX_CONFIG_BYTES", "`system1.toml`"),
    ("settings.loading.MAX_KEY_PARTS", "Parts of a dotted key in `system1.toml`"),
    ("settings.must.MAX_MUST_CALLS", "Calls in one list of `[must]`"),
    ("corpus.notation.MAX_CALL_CHARACTERS", "A call in one line"),
    ("settings.declared.MAX_REQUESTS", "`--max-requests`"),
    ("paid.ledger.answers.MAX_ANSWERS_BYTES", "One model's answers in a ledger"),
    ("runs.storage.MAX_REPORT_BYTES", "A report, or one file of a ledger"),
    ("runs.journal.MAX_LINE_BYTES", "A line of a journal"),
    ("measurements.entries.MAX_FILE_BYTES", "A measurements file, or a tool list"),
    ("paid.meter.wire.MAX_RESPONSE_BYTES", "A provider's response"),
    ("paid.meter.meter.MAX_PROVIDER_TEXT", "An id or model name in a response"),
    ("paid.meter.gate.MAX_RETRY_WAIT_SECONDS", "`Retry-After`"),
    ("subjects.proxy.MAX_BODY_BYTES", "A request from a subject"),
    ("subjects.log.MAX_OUTPUT_BYTES", "A subject's log"),
    ("subjects.replies.MAX_OPENED_BYTES", "A stored reply, unpacked"),
    ("subjects.hooks.settings_files.MAX_SETTINGS_BYTES", "An agent's settings file"),
    ("subjects.agents.claude_engine.MAX_CALL_BYTES", "A call that Claude Code is asked about"),
    ("subjects.hooks.fingerprint.MAX_FILES", "Files that a hook names"),
    ("subjects.hooks.fingerprint.MAX_FILE_BYTES", "One file that a hook names"),
    (
        "subjects.copies.snapshot.MAX_UNTRACKED_FILES",
        "Files in a guard's copy of the project",
    ),
    ("subjects.copies.snapshot.MAX_UNTRACKED_BYTES", "Untracked files in that copy"),
    ("subjects.hooks.processes.MAX_OUTPUT_BYTES", "A hook's output for one call"),
    ("coverage.counterexamples.MAX_CALLS", "Made-up calls for one change"),
    ("coverage.counterexamples.MAX_SECONDS", "Time for made-up calls"),
    ("coverage.examples.patterns.MAX_EXAMPLE_CHARACTERS", "A call made from a pattern"),
    ("coverage.edits.MAX_SCRIPT_BYTES", "A file read for patterns"),
    ("coverage.sources.literals.MAX_STRINGS_IN_A_FILE", "Strings read from that file"),
    ("coverage.ways_round.MAX_SPELLINGS", "Spellings in `system1 coverage`"),
    ("output.own_template.MOST_TEMPLATE_CHARACTERS", "A template"),
    ("output.sandbox.CPU_SECONDS", "Processor time for a template"),
    ("output.sandbox.MEMORY_BYTES", "Memory for a template, on Linux"),
    ("action.event._MAX_EVENT_BYTES", "A GitHub event"),
    ("github.trees.MAX_DIFFERING_ENTRIES", "Files and folders that a check asks GitHub for"),
    ("github.artifacts.MAX_ARCHIVE_BYTES", "An artifact's archive"),
    ("github.artifacts.MAX_DOWNLOAD_SECONDS", "Time to download an archive"),
    ("github.artifacts.MAX_MEMBERS", "Files in an archive"),
    ("github.artifacts.MAX_UNPACKED_BYTES", "An archive's files, unpacked"),
    ("github.artifacts.MAX_RATIO", "Growth of an archived file beyond 1 MB"),
    ("github.contents.MAX_FILE_BYTES", "A file read from a commit"),
    ("github.contents._MAX_DEPTH", "Depth of a path in a commit"),
    ("github.posts.MAX_BODY_CHARACTERS", "A comment"),
]
CONSTANTS = [(f"system1_action.{name}", LIMITS[what]) for name, what in _STATED_BY]
