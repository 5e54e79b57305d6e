"""Growing the corpus that `system1.toml` names. A bundled one is copied first."""

import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import read_bytes
from system1_action.corpus.growing import add_sheets, rewrite
from system1_action.corpus.importing.tables import ImportOptions
from system1_action.corpus.loading import OWN_CORPUS, bundled_corpora
from system1_action.settings.loading import MAX_CONFIG_BYTES, load_settings

_CORPUS = re.compile(r"""(?im)^([ \t]*corpus[ \t]*=[ \t]*)(?:"[^"\n]*"|'[^'\n]*')""")


def add_to_configured_corpus(
    config: Path, sheets: Sequence[Path], options: ImportOptions, state: Path
) -> list[str]:
    """Adds the sheets to the corpus that the settings name. Returns lines to tell the user."""
    name = load_settings({"config": config}).corpus
    if name not in bundled_corpora():
        return add_sheets(sheets, options, to=name, output=None, state=state)
    copy = config.parent / OWN_CORPUS
    if copy.exists():
        raise Refusal(
            f"{config}: names the bundled {name}, and {copy} is there already. Name that file as "
            "`corpus` in the settings, or move it away."
        )
    settings = _naming_corpus(config, copy.name)
    lines = add_sheets(sheets, options, to=name, output=copy, state=state, is_for_git=True)
    rewrite(config, settings)
    return [*lines, f"{copy} began as a copy of {name}, and {config} now names it. Commit both."]


def _naming_corpus(config: Path, corpus: str) -> bytes:
    """The content of a valid settings file, with this corpus in place of its own."""
    whole = read_bytes(config, limit=MAX_CONFIG_BYTES).decode()
    text, value = whole.removeprefix("\ufeff"), json.dumps(corpus)
    changed, count = _CORPUS.subn(lambda found: found[1] + value, text, count=1)
    if not count:
        newline = "\r\n" if "\r\n" in text else "\n"
        changed = f"corpus = {value}{newline}{text}"
    try:
        before, after = (
            {k.lower(): v for k, v in tomllib.loads(t).items()} for t in (text, changed)
        )
    except ValueError:
        before = after = {}
    if after != before | {"corpus": corpus}:
        raise Refusal(f'{config}: cannot be changed safely. Write `corpus = "NAME"` on one line.')
    return (whole.removesuffix(text) + changed).encode()
