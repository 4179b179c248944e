"""Tables that are never cut short, since a truncated name or figure misleads."""

from collections.abc import Collection, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Row = Mapping[str, str | Text]


def print_table(
    console: Console, headings: Sequence[str], rows: Sequence[Row], numeric: Collection[str] = ()
) -> None:
    header: Row = {heading: Text(heading, "bold") for heading in headings}
    widths = {
        name: max(cell_len(str(row.get(name, ""))) for row in (header, *rows)) for name in headings
    }
    lines = []
    for row in (header, *rows):
        line = Text()
        for name in headings:
            cell = row.get(name, "")
            padding = " " * (widths[name] - cell_len(str(cell)))
            line.append(padding if name in numeric else "").append(cell)
            line.append("  " if name in numeric else f"{padding}  ")
        line.rstrip()
        lines.append(line)
    console.print(Text("\n").join(lines))
