"""Valid inputs to start from, made by the code that writes them so that they stay valid."""

import io
import json
import tempfile
import zipfile
from pathlib import Path

from support.builders import make_record, make_report
from support.rendered import HOSTILE
from system1_action.providers.dialect import Question
from system1_action.runs.documents import RunHeader
from system1_action.runs.journal import Journal
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document

FOUND = Path(__file__).parent / "found"
"""Inputs that once broke a target, in a folder for each."""
MEMBERS = ("evidence.json", "report.redacted.json")
QUESTIONS = [
    Question(name="q", type="noul", criteria={"true": "risky", "false": "safe"}),
    Question(name="q", type="choice", criteria={"fast": "easy", "powerful": "hard"}),
]


def found(target):
    return [path.read_bytes() for path in sorted(FOUND.glob(f"{target}/*"))]


def _report():
    cases = [("a", "block", 0.1), ("b", "allow", None), ("c", "fast", 0.7)]
    records = [make_record(*case, family="family") for case in cases]
    return make_report([*records, make_record("a", "block", 0.8, repeat=2)], not_run=["d"])


def journals():
    report = _report()
    header = RunHeader(**{name: getattr(report, name) for name in RunHeader.model_fields})
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder, "report.json"))
        journal.begin(header, [])
        for record in report.all_records:
            journal.add_outcome(record.key, record)
        journal.add_outcome(("b", 1, None), None)
        first_part = journal.path.read_bytes()
        journal.begin(header, report.records[:1])
        journal.close(keep=True)
        return [first_part, journal.path.read_bytes()]


def reports():
    report = _report()
    return [encode_document(form) for form in (report, redact(report), evidence_of(report))]


def replies():
    answers = [
        {"type": "noul", "noul": 0.25, "calibrated": True},
        {"probability": 1},
        {"type": "choice", "choice": "fast", "probabilities": {"fast": 0.66, "powerful": 0.33}},
    ]
    rest = {"id": "a", "request_id": "b", "model": "c", "usage": {"input_tokens": 120}}
    return [json.dumps({"answers": {"q": answer}} | rest).encode() for answer in answers]


def archives():
    def archive(method, is_zip64):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as made:
            for name in (*MEMBERS, "summary.md"):
                with made.open(name, "w", force_zip64=is_zip64) as member:
                    member.write(b'{"format": 1}' * 5)
        return buffer.getvalue()

    return [archive(zipfile.ZIP_STORED, False), archive(zipfile.ZIP_DEFLATED, True)]


def comments():
    shapes = [
        "{}",
        "\r\n  {}  \r\nThanks!",
        "> {}",
        "    {}",
        "`{}`",
        "```\n{}\n```",
        "<!-- {} -->",
    ]
    return [shape.format("/System1 run development").encode() for shape in shapes]


def settings():
    return [
        b'corpus = "cases.json"\nmodel = "m"\nrisk-threshold = 0.4\nseed = 7\nsubject = "a:b"\n',
        b'[wording]\nscreen = """Is it\nrisky?"""\n',
        b'[floors]\n"screening.recall" = { min = 0.8, on = "bound" }\n',
        b"[floors.screening.unsafe_allows]\nmax = 0\n",
    ]


def texts():
    return [text.encode() for text in (*HOSTILE, "A plain sentence, with `code` and 56.1%.")]
