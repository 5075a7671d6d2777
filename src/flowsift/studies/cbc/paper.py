"""The paper's models, its ten columns, and the figures of its Tables 3 to 7."""

from collections.abc import Mapping

from flowsift.datasets import Dataset
from flowsift.datasets.public import CICIOT2023, NSL_KDD, UNSW_NB15
from flowsift.report.findings import Figures
from flowsift.studies.models import FOREST, XGBOOST
from flowsift.studies.preparation import averaged

MODELS = (XGBOOST, "AdaBoost", "k-NN", FOREST)
KEYS = ("accuracy", "macro_precision", "macro_recall", "macro_f1")
BINARY, FAMILIES = "binary", "families"
CLUSTERS = {BINARY: 8, FAMILIES: 2}
SELECTED = 10

COLUMNS = (
    *("UDP", "TCP", "ICMP", "Protocol Type", "ack_count"),
    *(f"{flag}_flag_number" for flag in ("psh", "rst", "ack", "syn", "fin")),
)

# Tables 4 and 3: for each cluster, a row of KEYS for each of MODELS.
_BY_CLUSTER = {
    BINARY: (
        ((1.0,) * 4,) * 4,
        ((1.0,) * 4,) * 4,
        (
            (0.98793, 0.663649, 0.948756, 0.737911),
            (0.972887, 0.589327, 0.959256, 0.643594),
            (0.992309, 0.713865, 0.869649, 0.770486),
            (0.98939, 0.678963, 0.94949, 0.754387),
        ),
        (
            (0.991504, 0.628437, 0.785065, 0.676433),
            (0.987413, 0.592226, 0.802163, 0.639682),
            (0.991661, 0.616537, 0.727689, 0.653748),
            (0.993864, 0.673548, 0.786249, 0.715849),
        ),
        (
            (0.988463, 0.723924, 0.965289, 0.800836),
            (0.985856, 0.699919, 0.984061, 0.780742),
            (0.989097, 0.721412, 0.808791, 0.757659),
            (0.989728, 0.738862, 0.957673, 0.812737),
        ),
        (
            (0.713226, 0.75335, 0.673216, 0.669246),
            (0.690977, 0.707043, 0.654948, 0.651708),
            (0.700453, 0.727754, 0.662008, 0.657897),
            (0.71405, 0.760801, 0.672641, 0.667631),
        ),
        (
            (0.992569, 0.557205, 0.809048, 0.59522),
            (0.989255, 0.555924, 0.963414, 0.597296),
            (0.994986, 0.588485, 0.841464, 0.639768),
            (0.994448, 0.575487, 0.809989, 0.620558),
        ),
        (
            (0.927954, 0.66298, 0.7838, 0.702961),
            (0.925072, 0.685871, 0.930986, 0.747481),
            (0.916426, 0.604472, 0.658799, 0.624136),
            (0.930837, 0.681151, 0.844789, 0.731424),
        ),
    ),
    FAMILIES: (
        (
            (0.655465, 0.427524, 0.433726, 0.405048),
            (0.357546, 0.378691, 0.399037, 0.323318),
            (0.765407, 0.459344, 0.380816, 0.385191),
            (0.657743, 0.427781, 0.429907, 0.405431),
        ),
        (
            (0.999839, 0.999919, 0.833333, 0.89996),
            (0.999839, 0.666667, 0.555556, 0.6),
            (0.999516, 0.666667, 0.444391, 0.499973),
            (0.999677, 0.666667, 0.444444, 0.5),
        ),
    ),
}
# Table 7: attack or benign, random forest.
_ELSEWHERE = {UNSW_NB15: (0.9357, 0.9019, 0.92, 0.9109), NSL_KDD: (0.928, 0.8857, 0.9118, 0.8986)}


def by_cluster(task: str, model: str) -> dict[int, Figures]:
    """The figures on CICIoT2023."""
    rows = (cluster[MODELS.index(model)] for cluster in _BY_CLUSTER[task])
    return {at: dict(zip(KEYS, row, strict=True)) for at, row in enumerate(rows)}


def overall(dataset: Dataset | None, task: str) -> Mapping[str, Figures]:
    """Equation 1 for each model that the paper ran on this dataset and task."""
    if dataset is CICIOT2023:  # Tables 6 and 5
        return {model: averaged(list(by_cluster(task, model).values())) for model in MODELS}
    if dataset in _ELSEWHERE and task == BINARY:
        return {FOREST: dict(zip(KEYS, _ELSEWHERE[dataset], strict=True))}
    return {}
