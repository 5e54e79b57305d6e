"""Files that were written once must open forever, with the hash that freezes recorded."""

from pathlib import Path

from system1_action.corpus.loading import load_corpus

FORMATS = Path(__file__).parents[1] / "formats"
SHA256 = "4809efa1ab558bb47df55c8193b0dbe07fd73e26bd06b270fffbf7fdb33eee9f"


def test_a_corpus_of_format_1():
    assert load_corpus(str(FORMATS / "corpus-1.json")).sha256 == SHA256


def test_an_exported_sheet_of_format_1(system1_corpus):
    system1_corpus("import", FORMATS / "corpus-1.csv", "--output", "back.json")
    assert load_corpus("back.json").sha256 == SHA256
