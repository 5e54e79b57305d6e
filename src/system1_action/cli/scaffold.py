"""The files that `system1 init` writes."""

import re
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import bundled
from system1_action.providers.registry import PROVIDERS
from system1_action.render.templating import render_template

CONFIG = Path("system1.toml")
CORPUS = Path("system1-corpus.json")
CALLERS = ("evaluate", "development", "check", "check-fork", "command", "drift")

# Narrower than what git allows, so that it needs no quoting in YAML.
_USES = re.compile(r"(\w[\w-]*/[\w.-]+)@(\w[\w.+-]*(?:/\w[\w.+-]*)*)", re.ASCII)


def is_pinned(uses: str) -> bool:
    return re.search(r"@[0-9a-f]{40}\Z", uses) is not None


def starter_files(*, uses: str, provider: str, spend_on_push: bool) -> dict[Path, bytes]:
    match = _USES.fullmatch(uses)
    if not match or ".." in uses:
        raise Refusal(
            "--uses: write it as OWNER/system1-action@REF, with the GitHub repository that holds "
            "this action and a commit, tag or branch of it."
        )
    context = {
        "repository": match[1],
        "ref": match[2],
        "is_pinned": is_pinned(uses),
        "provider": provider,
        "key": PROVIDERS[provider].key_variable,
        "is_automatic": spend_on_push or PROVIDERS[provider].is_free,
        "corpus": CORPUS.name,
    }

    def rendered(path: Path) -> bytes:
        return render_template(f"init/{path.name}.j2", **context).encode()

    corpus = (bundled("corpus") / "system1-v1/corpus.json").read_bytes()
    workflows = [Path(f".github/workflows/system1-{name}.yml") for name in CALLERS]
    return {
        CONFIG: rendered(CONFIG),
        # Renamed, so that results on an edited copy do not pass for the bundled corpus's.
        CORPUS: corpus.replace(b'"version": "system1-v1"', b'"version": "starter-1"', 1),
        **{path: rendered(path) for path in workflows},
    }
