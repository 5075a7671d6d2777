"""The look that the measuring commands' tables share."""

from collections.abc import Iterable, Sequence

from flowsift.cli import console


def show_table(
    heads: Sequence[str], rows: Iterable[Sequence[str]], *, text: Sequence[int] = (0,)
) -> None:
    """Print a table on stdout. The columns at positions `text` hold words, and the rest figures."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, head in enumerate(heads):
        if position in text:
            table.add_column(head, overflow="fold")
        else:
            table.add_column(head, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    console.stdout.print(table)


def figure(value: float | None, form: str) -> str:
    """A number in the given format, or a dash where there is none."""
    return "-" if value is None else format(value, form)
