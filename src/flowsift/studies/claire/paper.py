"""The paper's class shares and results."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from flowsift.datasets import Dataset
from flowsift.datasets.public import CICIOT2023, CICIOT2023_39, N_BAIOT

BUDGETS = (30, 50, 100, 150, 200, 250, 300)
VARIANTS = ("V1", "V2", "V3")
TEST = "test"

# Tables 3 to 10: a pool, a strategy, macro-F1 at each budget, then coverage at each budget.
_CIC_RESULTS = """
    V1 claire               0.53 0.52 0.80 0.82 0.81 0.88 0.89  1.00 1.00 1.00 1.00 1.00 1.00 1.00
    V1 random               0.50 0.55 0.46 0.67 0.62 0.68 0.72  0.75 0.75 0.63 0.88 1.00 1.00 0.88
    V1 margin               0.37 0.69 0.57 0.58 0.80 0.76 0.87  0.50 0.88 0.75 0.75 1.00 1.00 1.00
    V1 usap                 0.45 0.31 0.72 0.43 0.32 0.77 0.69  0.75 0.38 1.00 0.50 0.38 1.00 1.00
    V1 lhce                 0.37 0.36 0.39 0.39 0.39 0.51 0.55  0.50 0.50 0.50 0.50 0.50 0.75 0.75
    V1 balanced-exploration 0.34 0.39 0.52 0.57 0.63 0.71 0.73  0.50 0.63 0.75 0.88 1.00 1.00 1.00
    V2 claire               0.45 0.69 0.75 0.79 0.84 0.86 0.88  0.88 1.00 1.00 1.00 1.00 1.00 1.00
    V2 random               0.30 0.44 0.47 0.55 0.48 0.50 0.54  0.38 0.50 0.50 0.63 0.63 0.75 0.75
    V2 margin               0.47 0.47 0.48 0.47 0.46 0.63 0.46  0.50 0.50 0.50 0.50 0.50 0.75 0.63
    V2 usap                 0.40 0.36 0.68 0.52 0.81 0.59 0.65  0.50 0.38 1.00 0.88 1.00 0.88 1.00
    V2 lhce                 0.21 0.22 0.43 0.43 0.43 0.43 0.58  0.25 0.25 0.50 0.50 0.50 0.50 0.88
    V2 balanced-exploration 0.32 0.36 0.54 0.63 0.62 0.67 0.68  0.50 0.50 0.75 0.88 0.88 1.00 1.00
    V3 claire               0.44 0.69 0.84 0.88 0.88 0.90 0.91  0.88 0.88 1.00 1.00 1.00 1.00 1.00
    V3 random               0.50 0.59 0.79 0.82 0.84 0.83 0.86  0.75 0.75 1.00 1.00 1.00 1.00 1.00
    V3 margin               0.57 0.74 0.46 0.66 0.84 0.88 0.88  1.00 1.00 0.63 0.88 1.00 1.00 1.00
    V3 usap                 0.63 0.50 0.38 0.58 0.72 0.74 0.49  0.88 0.88 0.63 0.88 0.88 0.88 0.75
    V3 lhce                 0.57 0.58 0.69 0.65 0.76 0.75 0.75  0.75 0.75 0.88 1.00 1.00 1.00 0.88
    V3 balanced-exploration 0.54 0.55 0.55 0.55 0.55 0.58 0.59  0.75 0.75 0.75 0.75 0.75 0.75 0.88
"""
_NB_RESULTS = """
    V1 claire               0.59 0.60 0.68 0.82 0.83 0.85 0.89  1.00 1.00 1.00 1.00 1.00 1.00 1.00
    V1 random               0.57 0.82 0.89 0.91 0.91 0.90 0.92  0.83 1.00 1.00 1.00 1.00 1.00 1.00
    V1 margin               0.47 0.84 0.88 0.85 0.90 0.91 0.90  0.67 1.00 1.00 1.00 1.00 1.00 1.00
    V1 usap                 0.63 0.60 0.65 0.65 0.69 0.72 0.64  1.00 0.83 1.00 1.00 1.00 1.00 1.00
    V1 lhce                 0.50 0.59 0.74 0.80 0.81 0.80 0.83  1.00 1.00 1.00 1.00 1.00 1.00 1.00
    V1 balanced-exploration 0.43 0.47 0.61 0.65 0.73 0.82 0.81  0.67 0.83 1.00 1.00 1.00 1.00 1.00
    V2 claire               0.58 0.71 0.69 0.72 0.76 0.81 0.83  1.00 1.00 1.00 1.00 1.00 1.00 1.00
    V2 random               0.43 0.44 0.46 0.54 0.59 0.47 0.53  0.50 0.67 0.50 0.67 0.83 0.50 0.67
    V2 margin               0.44 0.42 0.46 0.47 0.56 0.67 0.54  0.50 0.50 0.50 0.50 0.67 0.83 0.83
    V2 usap                 0.44 0.44 0.65 0.59 0.59 0.55 0.58  0.50 0.67 0.83 0.83 0.67 0.67 0.83
    V2 lhce                 0.42 0.41 0.44 0.50 0.44 0.45 0.44  0.50 0.50 0.50 0.67 0.50 0.50 0.50
    V2 balanced-exploration 0.34 0.37 0.37 0.37 0.53 0.52 0.50  0.50 0.67 0.67 0.67 0.67 0.67 0.67
    V3 claire               0.58 0.73 0.80 0.88 0.91 0.91 0.93  1.00 1.00 1.00 1.00 1.00 1.00 1.00
    V3 random               0.42 0.44 0.51 0.52 0.48 0.46 0.67  0.50 0.50 0.67 0.67 0.67 0.50 1.00
    V3 margin               0.49 0.48 0.50 0.48 0.57 0.66 0.73  0.67 0.67 0.67 0.67 0.67 1.00 1.00
    V3 usap                 0.52 0.44 0.46 0.49 0.55 0.42 0.46  0.67 0.50 0.50 0.83 0.67 0.50 0.50
    V3 lhce                 0.48 0.48 0.55 0.59 0.66 0.69 0.84  0.67 0.67 0.67 0.67 1.00 1.00 1.00
    V3 balanced-exploration 0.43 0.46 0.51 0.52 0.65 0.67 0.72  0.67 0.67 0.67 0.67 0.83 0.83 1.00
"""


@dataclass(frozen=True)
class Design:
    """How the paper used one dataset."""

    dataset: Dataset
    families: bool
    sizes: tuple[int, int, int, int]  # rows of V1, V2, V3 and the test set
    percent: Mapping[str, tuple[float, float, float]]  # of V1, V2 and V3; the test set is as V1
    results: str

    def rows(self, part: str) -> dict[str, int]:
        """The rows of each class in a variant, or in the test set."""
        at = (*VARIANTS, TEST).index(part)
        share = {name: (*shares, shares[0])[at] / 100 for name, shares in self.percent.items()}
        return {name: round(share[name] * self.sizes[at]) for name in share}

    def published(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "shares": variant,
                "strategy": strategy,
                "labels": labels,
                "macro_f1": float(figures[at]),
                "coverage": float(figures[at + len(BUDGETS)]),
            }
            for variant, strategy, *figures in map(str.split, self.results.strip().splitlines())
            for at, labels in enumerate(BUDGETS)
        )


# Table 2
CIC = Design(
    CICIOT2023,
    families=True,
    sizes=(549_639, 517_837, 49_504, 235_559),
    percent={
        "DDoS": (69.64, 73.92, 2.02),
        "DoS": (16.66, 17.68, 2.02),
        "Mirai": (5.24, 5.56, 2.02),
        "Recon": (3.16, 0.19, 35.11),
        "Benign": (2.18, 0.19, 24.24),
        "Spoofing": (1.87, 1.98, 20.76),
        "Web": (0.99, 0.19, 10.95),
        "BruteForce": (0.26, 0.28, 2.88),
    },
    results=_CIC_RESULTS,
)
# Table 1. Its five attacks are BASHLITE's, which the dataset calls gafgyt.
NB = Design(
    N_BAIOT,
    families=False,
    sizes=(893_633, 519_551, 380_082, 382_986),
    percent={
        "benign": (29.53, 50.79, 0.26),
        "gafgyt.tcp": (22.61, 38.89, 0.26),
        "gafgyt.combo": (18.50, 0.19, 43.49),
        "gafgyt.junk": (17.35, 0.19, 40.79),
        "gafgyt.udp": (6.35, 0.19, 14.93),
        "gafgyt.scan": (5.66, 9.74, 0.26),
    },
    results=_NB_RESULTS,
)
# The later edition of CICIoT2023 has the same classes, but the results are not its own.
DESIGNS: dict[Dataset | None, Design] = {CICIOT2023: CIC, CICIOT2023_39: CIC, N_BAIOT: NB}
