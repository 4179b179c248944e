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
    for row in (header, *rows):
        cells = [Text.assemble(row.get(name, "")) for name in headings]
        for name, cell in zip(headings, cells, strict=True):
            cell.align("right" if name in numeric else "left", widths[name])
        line = Text("  ").join(cells)
        line.rstrip()
        console.print(line)
