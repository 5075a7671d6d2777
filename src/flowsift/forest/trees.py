"""A forest as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.forest.sweep import LEAF, Nodes, Plan, plan_sweeps
from flowsift.forest.vote import MOST_TREES, count_votes
from flowsift.storage import Section

_ARRAYS = {
    "starts": np.int64,
    "feature": np.uint16,
    "threshold": np.uint8,
    "target": np.uint32,
    "mixtures": np.float32,
}


@dataclass(frozen=True)
class Forest:
    """Trees laid end to end, each parent before its children.

    A row whose byte exceeds a node's threshold goes to node `target + 1` of the same tree, any
    other to `target`. A leaf's `target` is its class, or, counting on past the classes, the
    row of `mixtures` that holds its class shares.
    """

    starts: NDArray[np.int64]  # each tree's first node, then the node count
    feature: NDArray[np.uint16]
    threshold: NDArray[np.uint8]
    target: NDArray[np.uint32]
    mixtures: NDArray[np.float32]  # [impure leaf, class]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def class_count(self) -> int:
        return int(self.mixtures.shape[1])

    def probabilities(self, codes: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Each class's share of the trees' votes: [feature, row] bytes to [class, row]."""
        return count_votes(np.ascontiguousarray(codes), *self._compiled)

    @cached_property
    def _compiled(self) -> tuple[Nodes, Plan]:
        nodes = Nodes(self.starts, self.feature, self.threshold, self.target, self.mixtures)
        return nodes, plan_sweeps(nodes)

    def cuts_by_feature(self, width: int) -> NDArray[np.int64]:
        return np.bincount(self.feature[self.feature != LEAF], minlength=width)

    def trees(self) -> Iterator[Self]:
        """Each tree as a forest of one."""
        for start, stop in pairwise(self.starts):
            nodes = self.feature[start:stop], self.threshold[start:stop], self.target[start:stop]
            yield type(self)(np.array([0, stop - start]), *nodes, self.mixtures)

    @classmethod
    def joined(cls, forests: Sequence[Self]) -> Self:
        """One forest of all their trees."""
        feature, threshold, target, mixtures = (
            np.concatenate([getattr(forest, name) for forest in forests])
            for name in ("feature", "threshold", "target", "mixtures")
        )
        nodes = [len(forest.feature) for forest in forests]
        earlier = np.cumsum(
            [0, *(len(forest.mixtures) for forest in forests[:-1])], dtype=np.uint32
        )
        target += earlier.repeat(nodes) * ((feature == LEAF) & (target >= mixtures.shape[1]))
        sizes = [
            np.zeros(1, np.int64),
            *(forest.starts[1:] - forest.starts[:-1] for forest in forests),
        ]
        return cls(np.concatenate(sizes).cumsum(), feature, threshold, target, mixtures)

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """The same trees as a scikit-learn tree or forest that was fitted on bytes."""
        members = getattr(model, "estimators_", [model])
        return cls.joined([cls._from_sklearn_tree(member.tree_) for member in members])

    @classmethod
    def _from_sklearn_tree(cls, tree: Any) -> Self:
        inner = np.flatnonzero(tree.children_left >= 0)
        children = np.column_stack([tree.children_left[inner], tree.children_right[inner]])
        order = np.concatenate([[0], children.ravel()])  # puts siblings side by side
        shares = tree.value[order, 0]
        leaf = tree.children_left[order] < 0
        impure = leaf & (shares.max(axis=1) < 1)
        target = np.where(leaf, shares.argmax(axis=1), np.argsort(order)[tree.children_left[order]])
        target[impure] = shares.shape[1] + np.arange(impure.sum())
        return cls(
            np.array([0, len(order)]),
            np.where(leaf, LEAF, tree.feature[order]).astype(np.uint16),
            np.where(leaf, 0, tree.threshold[order]).astype(np.uint8),
            target.astype(np.uint32),
            shares[impure].astype(np.float32),
        )

    def to_section(self) -> Section:
        return Section({}, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_section(cls, section: Section, *, width: int, class_count: int) -> Self:
        """Rebuild a forest, raising ValueError if the kernel could leave its arrays or loop."""
        forest = cls(**section.arrays)
        if any(section.arrays[name].dtype != dtype for name, dtype in _ARRAYS.items()):
            raise ValueError("the forest's arrays have the wrong types")
        starts, nodes = forest.starts, forest.feature.size
        shapes = {array.shape for array in (forest.feature, forest.threshold, forest.target)}
        if shapes != {(nodes,)} or forest.mixtures.shape[1:] != (class_count,):
            raise ValueError("the forest's arrays differ in size")
        ordered = (
            starts.ndim == 1 and 1 < len(starts) <= MOST_TREES and (starts[1:] > starts[:-1]).all()
        )
        if not ordered or starts[0] != 0 or starts[-1] != nodes:
            raise ValueError("the trees do not fill the forest")
        sizes = np.diff(starts)
        first, leaf = np.repeat(starts[:-1], sizes), forest.feature == LEAF
        left = (first + forest.target)[~leaf]
        in_tree = (left > np.flatnonzero(~leaf)) & (left + 1 < np.repeat(starts[1:], sizes)[~leaf])
        if not in_tree.all() or (forest.feature[~leaf] >= width).any():
            raise ValueError("a node points outside its tree")
        parents = np.bincount(np.concatenate([starts[:-1], left, left + 1]), minlength=nodes)
        if (parents != 1).any():
            raise ValueError("the nodes do not form trees")
        if (forest.target[leaf] >= class_count + len(forest.mixtures)).any():
            raise ValueError("a leaf names no class")
        return forest
