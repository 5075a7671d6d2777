"""`flowsift datasets`"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from flowsift.cli import console, options
from flowsift.cli.tables import show_table
from flowsift.datasets import DATASETS, Dataset, dataset_named
from flowsift.datasets.publications import TERMS_CAVEAT
from flowsift.errors import InputError


def datasets(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[fetch] [NAME]", help="NAME describes one; fetch NAME gets it."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FOLDER", help="Where to fetch to; by default, here."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List, describe and fetch the public datasets it knows."""
    match words or []:
        case ["fetch", name]:
            _fetch(dataset_named(name), output or Path(), as_json)
        case [] if not output:
            _list(as_json)
        case [name] if name != "fetch" and not output:
            _describe(dataset_named(name), as_json)
        case _:
            raise InputError(
                "Write `flowsift datasets`, `flowsift datasets NAME` or "
                "`flowsift datasets fetch NAME [-o FOLDER]`."
            )


def _list(as_json: bool) -> None:
    if as_json:
        console.show_json({"datasets": [_facts(dataset) for dataset in DATASETS]})
        return
    rows = (
        [d.name, d.title, d.publication.terms, "download" if d.publication.download else "steps"]
        for d in DATASETS
    )
    show_table(["name", "dataset", "terms", "fetch gives"], rows, text=range(4))
    console.say(f"\n{TERMS_CAVEAT}\n`flowsift datasets NAME` describes one.")


def _describe(dataset: Dataset, as_json: bool) -> None:
    if as_json:
        console.show_json(_facts(dataset))
        return
    publication = dataset.publication
    facts = {
        "Files": publication.layout,
        "Labels": ", ".join(dataset.labels),
        "Benign": ", ".join(dataset.benign),
        "Families": ", ".join(dict.fromkeys(dataset.families.values())),
        "Leaks": ("\n" + " " * 10).join(f"{name}: {why}" for name, why in dataset.leaks.items()),
        "Cite": publication.citation,
        "Terms": f"{publication.terms}. {TERMS_CAVEAT}",
        "Page": publication.page,
        "Get it": f"flowsift datasets fetch {dataset.name}",
    }
    console.say(dataset.title, style="bold")
    for title, fact in facts.items():
        if fact:
            console.say(f"{title + ':':<10}{fact}")


def _fetch(dataset: Dataset, folder: Path, as_json: bool) -> None:
    publication, file = dataset.publication, None
    if publication.download:
        from flowsift.jobs.fetch import fetch

        file = str(fetch(publication.download, folder))
    if as_json:
        console.show_json({**_facts(dataset), "file": file})
        return
    if file:
        console.say(f"{file} is {dataset.title} as published: its SHA-256 is right.")
    else:
        console.say(f"flowsift cannot download {dataset.title} for you. To get it:")
        for number, step in enumerate(_steps(dataset), 1):
            console.say(f"  {number}. {step}")
    command = ["flowsift", "inspect", file or publication.path, "--label", dataset.labels[0]]
    console.say(f"Then: {shlex.join(command)}")
    console.say(f"\nCite: {publication.citation}\nTerms: {publication.terms}. {TERMS_CAVEAT}")


def _steps(dataset: Dataset) -> list[str]:
    return [f"Open {dataset.publication.page}", *dataset.publication.steps]


def _facts(dataset: Dataset) -> dict[str, Any]:
    publication = dataset.publication
    return {
        "name": dataset.name,
        "title": dataset.title,
        "layout": publication.layout,
        "labels": dataset.labels,
        "benign": dataset.benign,
        "families": dataset.families,
        "leaks": dataset.leaks,
        "citation": publication.citation,
        "terms": publication.terms,
        "terms_caveat": TERMS_CAVEAT,
        "page": publication.page,
        "steps": _steps(dataset),
        "download": publication.download and publication.download._asdict(),
    }
