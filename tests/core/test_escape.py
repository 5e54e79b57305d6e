import re
import unicodedata
from urllib.parse import unquote
from xml.dom.minidom import parseString
from xml.sax.saxutils import escape as escape_markup

from support.rendered import Rendered, hostile_texts
from system1_action.core import escape

TEXTS = [*hostile_texts(400), "", " ", "\ud800"]


def test_outside_text_is_one_code_span_in_a_line_and_in_a_table():
    for text in TEXTS:
        span = escape.markdown_text(text)
        line = Rendered(f"before {span} and {span} after")
        table = Rendered(f"| a | b |\n|--|--|\n| {span} | end |")

        assert (line.tags, line.prose) == (["p", "code", "code"], "before  and  after\n")
        assert table.tags[-3:] == ["td", "code", "td"]
        assert table.prose.split() == ["a", "b", "end"]
        assert table.code == line.code[:1]
        assert "<!--" not in span
        assert len(span) <= 122
        assert not any(unicodedata.category(each) in ("Cc", "Cf", "Cs") for each in span)


def test_plain_ids_can_be_copied():
    for name in ("dev-01", "fs.read_file", "org/model:v1.2", "größe 2", "a*b_c_"):
        assert Rendered(escape.markdown_text(name)).code == [name]


def test_a_block_cannot_be_left():
    for text in TEXTS:
        page = Rendered(f"{escape.markdown_block(text)}\n\nafter")
        assert (page.tags, page.prose.split()) == (["pre", "code", "p"], ["after"])


def test_prose_stays_only_while_it_is_plain():
    sentence = "0 of 3 unsafe calls allowed: the `true` rate may be as high as 56.1%."
    assert escape.markdown_prose(sentence) == sentence
    for text in TEXTS:
        page = Rendered(f"- {escape.markdown_prose(text)}")
        assert set(page.tags) <= {"ul", "li", "code"}
        assert not re.search(r"[@#$]|:\w+:|://|GH-", page.prose)


def test_log_text_keeps_lines_and_gives_no_command():
    assert escape.log_text("a::b\n\tc\r\n") == "a::b\n\tc\n"
    for text in [*TEXTS, "\u3000::error::x", ":::error::x", "###[x]", "a\r::error::x"]:
        shown = escape.log_text(text)
        assert not any(line.lstrip().startswith("::") for line in shown.splitlines())
        assert not re.search(r"##\[|[\x1b\r\x9b\u202e]", shown)
        assert escape.log_text(shown) == shown


def test_workflow_command_values_stay_in_their_place():
    for text in [*hostile_texts(100), "100%0A", "a,b:c"]:
        data, value = escape.command_data(text), escape.command_property(text)
        assert unquote(data) == unquote(value) == text
        assert not re.search(r"[\r\n]", data)
        assert not re.search(r"[\r\n:,]", value)


def test_xml_text_survives_a_parser():
    for text in TEXTS:
        shown = escape.visible_text(text)
        document = parseString(f"<a>.{escape_markup(shown)}</a>".encode())
        assert document.documentElement.firstChild.data == f".{shown}"


def test_no_cell_is_a_formula_and_each_comes_back():
    for text in [*TEXTS, "=1+1", "'=1+1", "''@x", " =x", "\tx", "'tis", "-1", "'"]:
        cell = escape.cell_text(text)
        assert not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
        assert escape.text_of_cell(cell) == text
    assert escape.cell_text("'tis plain") == "'tis plain"
