"""How often a card of the workbench carries a suggestion, and how often that is right.

    python benchmarks/suggestions.py FILE:LABEL_COLUMN ... [--answers 150]

The label column answers the cards that `sift` picks. Prints a Markdown table.
"""

import argparse
from pathlib import Path

import flowsift
from flowsift.workspace.card.cards import Cards
from flowsift.workspace.card.marks import LatestMarks

BATCH = 5


def suggestions(path: str, column: str, answers: int) -> list[bool]:
    """For each suggestion made, whether it was right."""
    flows = flowsift.read(path)
    learner, right = flowsift.Learner(flows, roles={column: "label"}), []
    cards = Cards(learner, LatestMarks(learner))
    for _ in range(answers // BATCH):
        ids = learner.ask(BATCH).tolist()
        cards.prepare(ids)
        cards.study()
        for flow in ids:
            suggestion = cards.card(flow).suggestion
            learner.tell([flow], flows[column][[flow]])
            if suggestion:
                right.append(suggestion == cards.card(flow).label)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", metavar="FILE:LABEL_COLUMN")
    parser.add_argument("--answers", type=int, default=150)
    options = parser.parse_args()
    print("| table | cards with a suggestion | right |\n|---|---|---|")
    for table in options.tables:
        path, _, column = table.rpartition(":")
        right = suggestions(path, column, options.answers)
        print(f"| {Path(path).name} | {len(right)} | {sum(right)} |", flush=True)


if __name__ == "__main__":
    main()
