import json
from pathlib import Path

import pytest

from system1_action.corpus.loading import load_corpus


@pytest.fixture
def from_logs(system1_corpus):
    """Imports a path, or records as JSON Lines. Gives the cases, or the refusal."""

    def run(logs, *flags, exit_code=0):
        if isinstance(logs, list):
            Path("log.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in logs))
            logs = "log.jsonl"
        Path("out.json").unlink(missing_ok=True)
        arguments = "import", logs, "--logs", "--output=out.json", *flags
        run.output = system1_corpus(*arguments, exit_code=exit_code)
        assert Path("out.json").exists() is (exit_code == 0)
        return run.output if exit_code else load_corpus("out.json").cases

    return run
