"""Tables that are never cut short, since a truncated name or figure misleads."""

from collections.abc import Collection, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Row = Mapping[str, str | Text]


def print_table(console: Console, rows: Sequence[Row], numeric: Collection[str] = ()) -> None:
    """Every row has the same keys, which are the headings."""
    rows = [{heading: Text(heading, "bold") for heading in rows[0]}, *rows]
    widths = {name: max(cell_len(str(row[name])) for row in rows) for name in rows[0]}
    lines = []
    for row in rows:
        line = Text()
        for name, width in widths.items():
            padding = " " * (width - cell_len(str(row[name])))
            line.append(padding if name in numeric else "").append(row[name])
            line.append("  " if name in numeric else f"{padding}  ")
        line.rstrip()
        lines.append(line)
    console.print(Text("\n").join(lines))
