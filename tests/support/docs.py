"""The docs' pages, and the YAML that they show."""

import re

from support.components import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
_STARTS = {"workflow": "# .github/", "steps": "- uses:", "gitlab": "# .gitlab-ci.yml", "config": ""}


def yaml_blocks(kind):
    def kind_of(block):
        return next(name for name, start in _STARTS.items() if block.startswith(start))

    blocks = [
        each for each in re.findall(r"```yaml\n(.*?)```", TEXT, re.DOTALL) if kind_of(each) == kind
    ]
    assert blocks
    return blocks
