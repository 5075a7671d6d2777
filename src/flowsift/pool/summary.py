"""All that a round of labelling needs of a pool, at a size that does not grow with it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.landmarks import Landmarks
from flowsift.features import Encoder, Profile
from flowsift.storage import Section, load_sections, save_sections

KIND, VERSION = "flowsift pool summary", 1


@dataclass(frozen=True)
class Summary:
    profile: Profile
    landmarks: Landmarks
    sample: Landmarks  # more of the same, for shares of the traffic that need a finer grain
    conversations: NDArray[np.int64]  # a number for each landmark; equal in one conversation
    sources: pl.Series  # the distinct local addresses in `src_ip`
    urgent: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # flow ids

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.of(self.profile)

    def save(self, path: Path) -> None:
        sections = {
            "profile": self.profile.to_section(),
            "landmarks": Section({}, self.landmarks._asdict()),
            "sample": Section({}, self.sample._asdict()),
            "flows": Section(
                {"sources": self.sources.to_list()},
                {"conversations": self.conversations, "urgent": self.urgent},
            ),
        }
        save_sections(path, KIND, VERSION, sections)

    @classmethod
    def load(cls, path: Path) -> Self:
        sections = load_sections(path, KIND, VERSION)
        flows = sections["flows"]
        return cls(
            Profile.from_section(sections["profile"]),
            Landmarks(**sections["landmarks"].arrays),
            Landmarks(**sections["sample"].arrays),
            flows.arrays["conversations"],
            pl.Series("src_ip", flows.settings["sources"], pl.String),
            flows.arrays["urgent"],
        )
