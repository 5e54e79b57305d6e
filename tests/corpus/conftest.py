import pytest
from click.testing import CliRunner

from system1_action.cli.main import main


@pytest.fixture
def system1_corpus(tmp_path, monkeypatch):
    """Runs `system1 corpus ...` in an empty folder. A crash fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, ["corpus", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
