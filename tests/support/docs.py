"""The docs' pages, and the YAML that they show."""

import re

from support.components import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
_TEXT = "\n".join(page.read_text() for page in PAGES)
_STARTS = {
    "workflow": "# .github/",
    "steps": "- uses:",
    "gitlab": "# .gitlab-ci.yml",
    "mistake": "# This config has a mistake",
    "config": "",
}


def yaml_blocks(kind):
    def kind_of(block):
        return next(name for name, start in _STARTS.items() if block.startswith(start))

    blocks = [
        each for each in re.findall(r"```yaml\n(.*?)```", _TEXT, re.DOTALL) if kind_of(each) == kind
    ]
    assert blocks
    return blocks
