"""The one place where text from users, corpora and providers is made safe to show."""

import re
import unicodedata

# Controls, invisible formatting (bidi too), lone surrogates, and line and paragraph separators.
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_NOT_PLAIN = re.compile(r"[^\x20-\x7e\n\t]")
# Persian, Indic scripts and emoji need the joiners, which reorder nothing.
_JOINERS = "\u200c\u200d"
# These could end a code span or a table cell, or spell a tag or hidden marker in the raw body.
_LOOK_ALIKES = str.maketrans({"`": "'", "|": "\u00a6", "<": "\u2039", ">": "\u203a"})
_LINE_COMMAND = re.compile(r"^([^\S\n]*:):", re.MULTILINE)
_JSON_SCRIPT = re.compile(r'<script[^<>]* type="application/json">[^<]*')
_MARKUP = re.compile(r"[^ -~]|[][<>@#$|\\*~&]|:\S|www\.|GH-\d|^[^\w`]|^\d+[.)] ", re.IGNORECASE)
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")


class Outside(str):
    """Marks a cell that a user, a corpus or a provider wrote, among cells that we wrote."""


def _spell_out(match: re.Match[str]) -> str:
    character = match[0]
    hidden = unicodedata.category(character) in _HIDDEN_CATEGORIES or character in "\ufffe\uffff"
    return ascii(character)[1:-1] if hidden and character not in _JOINERS else character


def visible_text(text: str) -> str:
    """Characters that hide or reorder text are spelt out, so XML takes it. Lines and tabs stay."""
    return _NOT_PLAIN.sub(_spell_out, text.replace("\r\n", "\n"))


def one_line(text: str, most: int = 120) -> str:
    """Visible text on one line, of at most `most` characters."""
    line = visible_text(text[: most + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return line if len(line) <= most and len(text) <= most else f"{line[: most - 1]}…"


def markdown_text(text: str, most: int = 120) -> str:
    """A code span, for a line or a table cell. Do not put backticks of your own around it.

    GitHub finds mentions, references, links, emoji and formulas after it has resolved backslash
    escapes, and only code is exempt from all of them. Plain ids can also be copied from it.
    """
    return f"`{one_line(text, most).translate(_LOOK_ALIKES).strip() or ' '}`"


def markdown_cell(text: str) -> str:
    return markdown_text(text) if isinstance(text, Outside) else text


def markdown_prose(text: str, most: int = 600) -> str:
    """A sentence of ours that came back from a file: as it is, unless it now holds markup."""
    plain = len(text) <= most and text.count("`") % 2 == 0 and "``" not in text
    return text if plain and not _MARKUP.search(text) else markdown_text(text, most)


def markdown_block(text: str, most: int = 4000) -> str:
    """A fenced block, for a message of several lines. It must start on a line of its own."""
    body = visible_text(text[:most]).replace("`", "'").replace("<!--", "\u2039!--")
    cut = "…" if len(text) > most or len(body) > most else ""
    return f"```text\n{body[:most].rstrip()}{cut}\n```"


def log_text(text: str) -> str:
    """Text that is safe in a terminal or a CI log: no escape sequence and no workflow command."""
    return _LINE_COMMAND.sub(r"\1 :", visible_text(text)).replace("##[", "## [")


def log_json(text: str) -> str:
    """The same JSON value, with no workflow command in it."""
    return text.replace("##[", "#\\u0023[")


def log_markup(text: str) -> str:
    """The same HTML, XML or SVG document, with no workflow command in it."""
    text = _JSON_SCRIPT.sub(lambda script: log_json(script[0]), text)
    return _LINE_COMMAND.sub(r"\1&#58;", text).replace("##[", "#&#35;[")


def command_data(text: str) -> str:
    """The part of a workflow command after `::name::`. The runner reads back exactly `text`."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def command_property(text: str) -> str:
    """The value of a workflow command's property, such as `file=` or `title=`."""
    return command_data(text).replace(":", "%3A").replace(",", "%2C")


def workflow_annotation(level: str, text: str, **properties: str) -> str:
    """The workflow command for a notice, a warning or an error."""
    pairs = (f"{key}={command_property(log_text(value))}" for key, value in properties.items())
    head = f"{level} {','.join(pairs)}".strip()
    return f"::{head}::{command_data(log_text(text))}"


def cell_text(text: str) -> str:
    """A spreadsheet cell that is never a formula. `text_of_cell` is the exact inverse."""
    return f"'{text}" if _FORMULA.match(text) else text


def text_of_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
