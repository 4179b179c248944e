"""What `check` and `plan` find out about a cloud target."""

from gpuci.results.model import Line, Record


class Quote(Record):
    target: Line
    provider: Line
    is_logged_in: bool = False
    offers: int = 0
    cheapest: Line | None = None
    # In US dollars, if every machine were the cheapest and worked until its time limit.
    cost_at_limit: float | None = None
    problem: Line | None = None
