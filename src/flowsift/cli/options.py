"""Arguments and options that several commands share. Repeatable options default to None."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from flowsift.errors import InputError
from flowsift.schema import Role, name_key

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="Flow tables: files, folders or globs; - is stdin."),
]
WorkspacePath = Annotated[
    Path, typer.Argument(metavar="WORKSPACE", help="The folder that holds a pool and its labels.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Spread the work over Dask, as in tcp://host:8786."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
SEED = typer.Option("--seed", min=0, max=2**31 - 1, metavar="N", help="Same seed, same result.")
Seed = Annotated[int, SEED]
Label = Annotated[
    str, typer.Option("--label", metavar="COL", help="The column that holds the classes.")
]
Families = Annotated[
    bool, typer.Option("--families", help="Group a known dataset's classes into its families.")
]
Binary = Annotated[
    bool, typer.Option("--binary", help="Group the classes into two: Benign and Attack.")
]
Benign = Annotated[
    list[str] | None,
    typer.Option("--benign", metavar="NAME", help="A harmless class. Repeatable."),
]
Use = Annotated[
    list[str] | None,
    typer.Option("--use", metavar="COL", help="Make a left-out column a feature. Repeatable."),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COL", help="Leave a column out. Repeatable."),
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role", metavar="COL=ROLE", help=f"What a column holds: {', '.join(Role)}. Repeatable."
    ),
]


def role_overrides(
    use: list[str] | None, ignore: list[str] | None, roles: list[str] | None
) -> dict[str, str]:
    """Join --use, --ignore and --role into what `assign_roles` takes.

    >>> role_overrides(["sport"], None, ["vlan=category"])
    {'sport': 'use', 'vlan': 'category'}
    """
    wishes = [(name, "use") for name in use or ()] + [(name, "ignore") for name in ignore or ()]
    for pair in roles or ():
        name, equals, role = pair.rpartition("=")
        if not equals or name_key(role) not in list(Role):
            raise InputError(f"--role {pair}: write COL=ROLE, with one of {', '.join(Role)}.")
        wishes.append((name, name_key(role)))
    seen: dict[str, str] = {}
    for name, wish in wishes:
        if seen.setdefault(name_key(name), wish) != wish:
            raise InputError(
                f"Column '{name}' is given both '{seen[name_key(name)]}' and '{wish}'. Keep one."
            )
    return dict(wishes)


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path]) -> None:
    """Stop if `output` is, by any name, among the files that `inputs` stand for."""
    from flowsift.readers.paths import STDIN, expand

    if output is None or not output.is_file():
        return
    files = []
    for source in inputs:
        with suppress(InputError):  # an input that is not there cannot be overwritten
            files += expand("/dev/stdin" if source == STDIN else source)
    if any(output.samefile(file) for file in files):
        raise InputError(
            f"{output} is one of the inputs, and writing would destroy it. Name another file."
        )
