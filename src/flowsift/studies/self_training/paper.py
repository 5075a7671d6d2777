"""The figures of the paper's Tables 7 to 10 and 12."""

from flowsift.datasets.public import CICIOMT2024, CICIOT2023, RT_IOT2022
from flowsift.studies.data import Data
from flowsift.studies.models import BOOSTING, FOREST, XGBOOST

MODELS = ("decision tree", BOOSTING, FOREST, XGBOOST, "extra trees")

_FIGURES = {
    RT_IOT2022: {
        "threshold": (0.0080, 0.1081, 0.0407, 0.0188, 0.0368),
        "accuracy_on_certain_rows": (1.0, 1.0, 1.0, 1.0, 1.0),
        "accuracy": (1.0, 0.99, 0.97, 0.99, 0.97),
        "cross_validation": (0.9987, 0.9956, 0.9584, 0.9951, 0.9763),
    },
    CICIOT2023: {
        "threshold": (0.0171, 0.7916, 1.0545, 0.5584, 0.8088),
        "accuracy_on_certain_rows": (0.92, 1.0, 0.96, 1.0, 0.99),
        "accuracy": (0.92, 0.89, 0.85, 0.93, 0.93),
        "cross_validation": (0.9259, 0.90, 0.8488, 0.9277, 0.9344),
    },
    CICIOMT2024: {
        "threshold": (0.0952, 0.3995, 0.1207, 0.1665, 0.2529),
        "accuracy_on_certain_rows": (0.98, 1.0, 1.0, 1.0, 1.0),
        "accuracy": (0.96, 0.94, 0.98, 0.97, 0.91),
        "cross_validation": (0.9770, 0.97, 0.8895, 0.9759, 0.9043),
        "microseconds": (0.15, 17.35, 12.51, 6.04, 15.76),
    },
}
CLASSES = {RT_IOT2022: 12, CICIOT2023: 34, CICIOMT2024: 12}


def published(data: Data) -> dict[str, dict[str, float]]:
    """Each model's figures, if the paper used this dataset and this column of classes."""
    if data.dataset not in _FIGURES or not data.has_finest_labels:
        return {}
    return {
        model: {key: figures[at] for key, figures in _FIGURES[data.dataset].items()}
        for at, model in enumerate(MODELS)
    }
