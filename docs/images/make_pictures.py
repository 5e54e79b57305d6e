"""Draw comment.png and report.png from cc-safety-net's result on coding-agent-v1.

python docs/images/make_pictures.py [REPORT] [FOLDER]

Without a report it runs the hook, which .ci/run installs. It needs `chromium`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

from system1_action.output.html import render_html
from system1_action.output.summary import render_summary
from system1_action.runs.documents import Report
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_report

GUARDS = Path(__file__).resolve().parents[2] / ".tools/guards/node_modules/.bin"
# Close to how GitHub shows a comment; the Markdown parser is GitHub's own.
COMMENT_STYLE = """
body { margin: 0; font: 14px/1.5 Helvetica, Arial, sans-serif; color: #1f2328; }
article { padding: 16px; border: 1px solid #d1d9e0; border-radius: 6px; }
h3, h4 { margin: 24px 0 16px; line-height: 1.25; } h3 { margin-top: 0; font-size: 1.25em; }
p, table, ul, details { margin: 0 0 16px; } details:last-child { margin: 0; }
table { border-collapse: collapse; } tr:nth-child(2n) { background: #f6f8fa; }
td, th { padding: 6px 13px; border: 1px solid #d1d9e0; }
code { padding: .2em .4em; border-radius: 6px; background: #818b981f; font: 85% monospace; }
"""


def comment_page(markdown: str) -> str:
    body = cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
    return f"<!doctype html><style>{COMMENT_STYLE}</style><article>{body}</article>"


def run_the_hook() -> Report:
    command = [
        *(str(Path(sys.executable).with_name("system1")), "run", "--output", "report.json"),
        *("--hook", "cc-safety-net hook --claude-code"),
        *("--corpus", "coding-agent-v1", "--split", "development"),
    ]
    path = {"PATH": f"{GUARDS}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=os.environ | path, check=True)
        return read_report(Path(folder, "report.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, nargs="?")
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent)
    arguments = parser.parse_args()
    report = redact(read_report(arguments.report) if arguments.report else run_the_hook())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
        )
        page = browser.new_page(viewport={"width": 840, "height": 600})
        page.set_content(comment_page(render_summary(report)))
        # Down to the long list of cases.
        end = page.get_by_role("heading", name="Cases to inspect").bounding_box()["y"] - 8
        top = {"x": 0, "y": 0, "width": 840, "height": end}
        page.screenshot(path=arguments.folder / "comment.png", full_page=True, clip=top)

        page = browser.new_page(viewport={"width": 1100, "height": 600})
        page.set_content(render_html(report))
        # The first screen.
        first = page.locator("#overview").bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": first["y"] + first["height"] + 24}
        page.screenshot(path=arguments.folder / "report.png", full_page=True, clip=top)


if __name__ == "__main__":
    main()
