"""Draw comment.png and report.png from what `system1` says of examples/claude/settings.json.

python docs/images/make_pictures.py

It needs `chromium` and an emoji font, and installs Claude Code if `SYSTEM1_CACHE` lacks it.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).resolve().parent
EXAMPLE = IMAGES.parents[1] / "examples/claude/settings.json"
DELETED_RULE = "Read(./.env)"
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


def real_outputs(project: Path) -> tuple[str, str]:
    """The page of a run, and the comment on a change that deletes one rule."""

    def system1(*words: str, status: int = 0) -> str:
        command = [sys.executable, "-m", "system1_action", *words]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
        if done.returncode != status:
            sys.exit(done.stdout + done.stderr)
        return done.stdout

    def git(*words: str) -> None:
        author = ["-c", "user.name=example", "-c", "user.email=example@example.com"]
        subprocess.run(["git", *author, *words], cwd=project, check=True)

    settings = project / ".claude/settings.json"
    settings.parent.mkdir()
    shutil.copy(EXAMPLE, settings)
    git("init", "--quiet", "--initial-branch", "main")
    system1("init")
    git("add", ".")
    git("commit", "--quiet", "--message", "Gate the guard")
    system1("run")
    page = system1("report", "--format", "html")

    weaker = json.loads(settings.read_text())
    weaker["permissions"]["deny"].remove(DELETED_RULE)
    settings.write_text(json.dumps(weaker, indent=2))
    return page, system1("check", "--format", "markdown", status=1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report, comment = real_outputs(Path(folder))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
        )
        page = browser.new_page(viewport={"width": 940, "height": 600}, device_scale_factor=1.5)
        page.set_content(comment_page(comment))
        page.locator("article").screenshot(path=IMAGES / "comment.png")

        page = browser.new_page(viewport={"width": 1100, "height": 600})
        page.set_content(report)
        # The first screen.
        first = page.locator("#overview").bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": first["y"] + first["height"] + 24}
        page.screenshot(path=IMAGES / "report.png", full_page=True, clip=top)


if __name__ == "__main__":
    main()
