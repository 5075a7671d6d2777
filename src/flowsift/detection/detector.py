"""A trained detector: flows in, verdicts out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection.novelty import Novelty
from flowsift.detection.router import Experts
from flowsift.errors import InputError
from flowsift.features import Encoder, Flows, as_frame
from flowsift.features.encoder import Codes
from flowsift.forest import Forest
from flowsift.forest.vote import likeliest
from flowsift.schema import benign_flags
from flowsift.storage import Section, load_sections, save_sections

KIND, VERSION = "flowsift model", 1
SCORE_DIGITS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    """Made by `Learner.train`, `fit` or `load`. A flow's verdict never depends on its batch."""

    classes: NDArray[Any]
    benign: NDArray[np.bool_]  # for each class
    emphasis: NDArray[np.float32]  # what each class's votes are multiplied by, to choose a label
    encoder: Encoder
    forest: Forest | Experts
    novelty: Novelty
    alert_above: float = 0.5

    def __repr__(self) -> str:
        return f"Detector(classes={self.classes.tolist()}, columns={len(self.columns)})"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that flows must have."""
        return self.encoder.columns

    def with_benign(self, names: Iterable[str]) -> Self:
        """A copy in which these classes are harmless too."""
        declared = benign_flags([str(name) for name in self.classes], names)
        return replace(self, benign=self.benign | declared)

    def predict(self, flows: Flows) -> NDArray[Any]:
        """The likeliest known class of each flow."""
        chunks = self.encoder.map(
            lambda codes: likeliest(self.forest.probabilities(codes), self.emphasis),
            as_frame(flows),
        )
        return self.classes[np.concatenate(chunks)]

    def predict_proba(self, flows: Flows) -> NDArray[np.float32]:
        """One row for each flow, one column for each of `classes`."""
        chunks = self.encoder.map(self.forest.probabilities, as_frame(flows))
        votes = np.concatenate(chunks, axis=1).T * self.emphasis
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def detect(self, flows: Flows) -> pl.DataFrame:
        """One row for each flow, in order: `label`, `score`, `alert` and `unknown`."""
        return pl.concat(self.encoder.map(self._verdicts, as_frame(flows)), rechunk=True)

    def _verdicts(self, codes: Codes) -> pl.DataFrame:
        shares = self.forest.probabilities(codes)
        attack = sum(shares[~self.benign], np.zeros(codes.shape[1])).round(SCORE_DIGITS)
        strange = self.novelty.strangeness(codes).round(SCORE_DIGITS)
        score = np.maximum(attack, strange)
        return pl.DataFrame(
            {
                "label": pl.Series(self.classes.tolist()).gather(likeliest(shares, self.emphasis)),
                "score": score,
                "alert": score > self.alert_above,
                "unknown": strange > 0.5,
            }
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. An existing one is replaced whole or not at all."""
        save_sections(Path(path), KIND, VERSION, self._sections())

    def _sections(self) -> dict[str, Section]:
        classes = {"names": self.classes.tolist(), "benign": self.benign.tolist()}
        if isinstance(self.forest, Experts):
            forests = self.forest.to_sections()
        else:
            forests = {"forest.0": self.forest.to_section()}
        return {
            "classes": Section(classes, {"emphasis": self.emphasis}),
            "encoder": self.encoder.to_section(),
            **forests,
            "novelty": self.novelty.to_section(),
            "thresholds": Section({"alert_above": self.alert_above}, {}),
        }


def class_array(names: list[str] | list[int]) -> NDArray[Any]:
    return np.array(names, dtype=np.int64 if isinstance(names[0], int) else object)


def load(path: str | PathLike[str]) -> Detector:
    """Read a model file. It holds no code, and is checked before any kernel indexes with it."""
    sections = load_sections(Path(path), KIND, VERSION)
    try:
        classes = class_array(sections["classes"].settings["names"])
        benign = np.array(sections["classes"].settings["benign"], bool).reshape(len(classes))
        encoder = Encoder.from_section(sections["encoder"])
        shape = {"width": encoder.width, "class_count": len(classes)}
        detector = Detector(
            classes,
            benign,
            sections["classes"].arrays["emphasis"].astype(np.float32).reshape(len(classes)),
            encoder,
            Experts.from_sections(sections, **shape)
            if "router" in sections
            else Forest.from_section(sections["forest.0"], **shape),
            Novelty.from_section(sections["novelty"], encoder),
            float(sections["thresholds"].settings["alert_above"]),
        )
        # Verdicts from only a part of a model would be wrong with no sign of it.
        if unused := sections.keys() - detector._sections().keys():
            raise ValueError(f"nothing uses its section {min(unused)!r}")
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from error
    return detector
