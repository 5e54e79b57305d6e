"""What the runner reads from a step: its log, its outputs and its job summary."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TextIO

from system1_action.action.inputs import SECRET_INPUTS, given
from system1_action.core.errors import Refusal
from system1_action.core.escape import command_data, command_property, log_text, one_line
from system1_action.providers.endpoint import DIALECTS

_SHORTEST_SECRET = 8


class Console:
    def __init__(self, environment: Mapping[str, str], log: TextIO) -> None:
        self.has_failed = False
        """An output or the job summary could not be written."""
        self._environment = environment
        self._log = log
        values = [given(environment, name) for name in SECRET_INPUTS]
        values += [environment.get(dialect.key_variable) for dialect in DIALECTS.values()]
        self._secrets = sorted({value.strip() for value in values if value and value.strip()})

    def mask_secrets(self) -> None:
        for secret in self._secrets:
            self._print(f"::add-mask::{command_data(secret)}")

    def refuse_misplaced_secrets(self, prefix: str = "INPUT_") -> None:
        """Other inputs reach the artifact and the ledger, where nothing is masked."""
        for variable, value in self._environment.items():
            name = variable.removeprefix("INPUT_").lower().replace("-", "_")
            is_public = variable.startswith(prefix) and name not in SECRET_INPUTS
            if is_public and self.without_secrets(value) != value:
                raise Refusal(f"{name.replace('_', '-')}: holds a key or token. Correct the input.")

    def without_secrets(self, text: str) -> str:
        """For a secret pasted into the wrong input. The runner masks no comment or artifact."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text

    def say(self, text: str) -> None:
        self._print(log_text(self.without_secrets(text)))

    def warn(self, text: str) -> None:
        self.annotate("warning", text)

    def annotate(
        self, level: Literal["notice", "warning", "error"], text: str, **properties: str
    ) -> None:
        written = ",".join(
            f"{key}={command_property(log_text(value))}" for key, value in properties.items()
        )
        head = f"{level} {written}".strip()
        self._print(f"::{head}::{command_data(log_text(self.without_secrets(text)))}")

    def set_outputs(self, **outputs: str | int | bool | None) -> None:
        """A later value replaces an earlier one. None is empty."""
        lines = []
        for name, value in outputs.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            lines.append(
                f"{name.replace('_', '-')}={one_line(text, 10_000) * (value is not None)}\n"
            )
        self._write("GITHUB_OUTPUT", "".join(lines), mode="a")

    def set_summary(self, text: str) -> None:
        # The runner gives each step a file of its own.
        self._write("GITHUB_STEP_SUMMARY", self.without_secrets(text), mode="w")

    def _write(self, variable: str, text: str, *, mode: str) -> None:
        if path := self._environment.get(variable):
            try:
                with Path(path).open(mode, encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                self.has_failed = True
                self.warn(f"{variable} cannot be written ({error.strerror}).")

    def _print(self, line: str) -> None:
        # A closed pipe or a full disk under the log must not end a paid run.
        with suppress(OSError):
            print(line, file=self._log, flush=True)
