from pathlib import Path

import pytest

from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.needs import needs_of

INSTALLED = {"node", "npm", "npx", "jq", "git", "uv"}


@pytest.mark.parametrize(
    ("command", "script", "programs"),
    [
        ("DEBUG=1 npx guard", "", {"npx"}),
        ('cd "$CLAUDE_PROJECT_DIR" && node guard.js', "", {"node"}),
        ('python3 "$(git rev-parse --show-toplevel)/guard.py"', "", {"git"}),
        ("./guard", "#!/usr/bin/env node\n", {"node"}),
        ("./guard", "#!/usr/bin/env -S uv run --script\n", {"uv"}),
        ("bash guard.sh", "call=$(jq -r .tool_input)\ngrep 'git push'", {"jq"}),
        ("python3 guard.py", 'subprocess.run(["git", "status"])', {"git"}),
        ("python3 guard.py", 'RULES = ["git push", "npm publish"]\nnode = 1', set()),
    ],
)
def test_a_program_counts_only_where_it_is_started(tmp_path, command, script, programs):
    for name in ("guard", "guard.sh", "guard.py"):
        Path(tmp_path, name).write_text(script)

    assert needs_of(Settings(hook=command), tmp_path).programs & INSTALLED == programs
