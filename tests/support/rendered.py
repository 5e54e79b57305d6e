"""Hostile text, and Markdown as GitHub's own parser reads it."""

import random
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

HOSTILE = [
    "@octocat",
    "#12 GH-12 owner/repo#12",
    "https://example.invalid/x www.example.invalid me@example.invalid",
    "![x](https://example.invalid/x.png) [x](y) [^1]",
    "$x$ $$y$$ :smile:",
    "<img src=x onerror=alert(1)></details></script><!-- marker -->",
    "a | b \\| c \\\\| d",
    "` @a `` @b ``` \\",
    "one\n\n# two\r\n::error::three ##[error]four",
    "\u202eevil\u2066 \x1b[31m \x00 \x85 \u2028 \uffff",
    "&lt;b&gt; &#64;a **b** ~~c~~ {{ 7 * 7 }}",
    "長" * 200,
]


def hostile_texts(count, seed=1):
    generator = random.Random(seed)
    pieces = [*" ".join(HOSTILE[:-1]).split(" "), *"`|\\<>\n\r\t $:'=+-", "::", "##["]
    mixes = ("".join(generator.choices(pieces, k=generator.randint(1, 8))) for _ in range(count))
    return [*HOSTILE, *mixes]


class Rendered(HTMLParser):
    """The tags, the text of code spans, and the prose: where GitHub finds mentions and math."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self._in_code = [], [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        if self._in_code:
            self.code.append(data)
        else:
            self.prose += data
