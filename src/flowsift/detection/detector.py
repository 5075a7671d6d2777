"""A trained detector: flows in, verdicts out."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points
from flowsift.detection import thresholds
from flowsift.detection.devices import Devices, devices_path
from flowsift.detection.novelty import Novelty
from flowsift.detection.router import Experts
from flowsift.detection.thresholds import Expected, Signs, Thresholds, as_score
from flowsift.errors import InputError, InputWarning
from flowsift.features import Encoder, Flows, as_frame
from flowsift.features.encoder import Codes
from flowsift.features.frames import find_column
from flowsift.forest import Forest
from flowsift.forest.vote import likeliest
from flowsift.schema import benign_flags, is_sensor_table
from flowsift.storage import Section, load_sections, save_sections

KIND, VERSION = "flowsift model", 1


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    """Made by `Learner.train`, `fit` or `load`. A flow's verdict never depends on its batch."""

    classes: NDArray[Any]
    benign: NDArray[np.bool_]  # for each class
    emphasis: NDArray[np.float32]  # what each class's votes are multiplied by, to choose a label
    encoder: Encoder
    forest: Forest | Experts
    novelty: Novelty
    thresholds: Thresholds
    expected: Expected | None  # None if training had no benign class to count false alarms in
    table_width: int  # how many columns training had, features or not
    devices: Devices | None = None

    def __repr__(self) -> str:
        return f"Detector(classes={self.classes.tolist()}, columns={len(self.columns)})"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that flows must have."""
        return self.encoder.columns

    def with_benign(self, names: str | Iterable[str]) -> Self:
        """A copy in which these classes are harmless too.

        The false-alarm budget was set for other classes, so the copy has none: to keep one,
        name the classes when training.
        """
        names = [names] if isinstance(names, str) else names
        benign = self.benign | benign_flags([str(name) for name in self.classes], names)
        if (benign == self.benign).all():
            return self
        novelty, plain = self.novelty.undivided(), self.thresholds.without_budget()
        return replace(self, benign=benign, novelty=novelty, thresholds=plain, expected=None)

    def predict(self, flows: Flows) -> NDArray[Any]:
        """The likeliest known class of each flow."""
        chunks = self.encoder.map(
            lambda codes: likeliest(self.forest.probabilities(codes), self.emphasis),
            self._frame(flows),
        )
        return self.classes[np.concatenate(chunks)]

    def predict_proba(self, flows: Flows) -> NDArray[np.float32]:
        """One row for each flow, one column for each of `classes`."""
        chunks = self.encoder.map(self.forest.probabilities, self._frame(flows))
        votes = np.concatenate(chunks, axis=1).T * self.emphasis
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def detect(self, flows: Flows) -> pl.DataFrame:
        """One row for each flow, in order: `label`, `score`, `alert`, `unknown`, `new_device`."""
        frame = self._frame(flows)
        verdicts = pl.concat(self.encoder.map(self._judge, frame), rechunk=True)
        source = find_column(frame.columns, "src_ip")
        new = (
            pl.lit(False) if not (self.devices and source) else self.devices.are_new(frame[source])
        )
        score = pl.when(new).then("as_newcomer").otherwise("score")
        unknown = pl.col("unknown")
        if (unseen := self._out_of_sight(frame)) is not None:
            score, unknown = pl.when(unseen).then(0.0).otherwise(score), unknown & ~unseen
        return verdicts.select(
            "label", score=score, alert=score > 0.5, unknown=unknown, new_device=new
        )

    def _frame(self, flows: Flows) -> pl.DataFrame:
        frame = as_frame(flows)
        # An array has no names to show that its columns have shifted.
        if isinstance(flows, np.ndarray) and frame.width > self.table_width:
            raise InputError(
                f"The array has {frame.width} columns, and the detector learnt from "
                f"{self.table_width}. Give the same columns, in the same order."
            )
        return frame

    def _out_of_sight(self, flows: pl.DataFrame) -> pl.Series | None:
        """ARP flows, if training had none: most sensors never log them, so they are no news."""
        if "arp" in self.encoder.levels.get("proto", ["arp"]) or not is_sensor_table(flows.columns):
            return None
        arp = flows["proto"].cast(pl.String).eq_missing("arp")
        if not arp.any():
            return None
        warnings.warn(
            "ARP flows are not judged, since the detector learnt from flows with no ARP. "
            "To judge them, learn from packet captures.",
            InputWarning,
            stacklevel=3,
        )
        return arp

    def verdicts(self, codes: Codes) -> pl.DataFrame:
        """`label`, `score`, `alert` and `unknown` for encoded flows, whose devices are known."""
        return self._judge(codes).drop("as_newcomer")

    def _judge(self, codes: Codes) -> pl.DataFrame:
        shares, points = self.forest.probabilities(codes), as_points(codes)
        signs = Signs.of(shares, self.benign, self.novelty.usual.distances(points))
        alien = self.novelty.are_alien(codes)
        score = as_score(self.thresholds.suspicion(signs, alien))
        alert, radius = score > 0.5, self.thresholds.unknown
        unknown = alert & (signs.distance > radius)
        unknown[unknown] = self.novelty.attacks.distances(points.compress(unknown, 0)) > radius
        return pl.DataFrame(
            {
                "label": pl.Series(self.classes.tolist()).gather(likeliest(shares, self.emphasis)),
                "score": score,
                "alert": alert,
                "unknown": unknown | alien,
                "as_newcomer": as_score(self.thresholds.of_known_attack(signs)),
            }
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, and any known devices beside it. Each is whole or not there."""
        path = Path(path)
        # The devices first, so that whoever sees the new model finds them too.
        if self.devices is None:
            devices_path(path).unlink(missing_ok=True)
        elif path.parent.is_dir() and (path.is_file() or not path.exists()):
            self.devices.save(devices_path(path))
        save_sections(path, KIND, VERSION, self._sections())

    def _sections(self) -> dict[str, Section]:
        classes = {"names": self.classes.tolist(), "benign": self.benign.tolist()}
        if isinstance(self.forest, Experts):
            forests = self.forest.to_sections()
        else:
            forests = {"forest.0": self.forest.to_section()}
        return {
            "classes": Section(classes, {"emphasis": self.emphasis}),
            "table": Section({"width": self.table_width}, {}),
            "encoder": self.encoder.to_section(),
            **forests,
            "novelty": self.novelty.to_section(),
            "thresholds": thresholds.to_section(self.thresholds, self.expected),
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
            Novelty.from_section(sections["novelty"], encoder.width),
            *thresholds.from_section(sections["thresholds"]),
            int(sections["table"].settings["width"]),
        )
        # Verdicts from only a part of a model would be wrong with no sign of it.
        if unused := sections.keys() - detector._sections().keys():
            raise ValueError(f"nothing uses its section {min(unused)!r}")
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from error
    beside = devices_path(Path(path))
    try:
        return replace(detector, devices=Devices.load(beside)) if beside.exists() else detector
    except InputError as error:
        raise InputError(
            f"{error} Training writes it beside the model. If you delete it, the model runs, "
            "and no device counts as new."
        ) from error
