import pytest

from support.command import system1


@pytest.fixture
def system1_corpus(scratch):
    """Runs `system1 corpus ...` in an empty folder, checks the exit code and gives the output."""

    def run(*arguments, exit_code=0):
        result = system1("corpus", *arguments)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
