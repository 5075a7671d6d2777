"""The forests in ONNX operators: [flow, feature] floats to each class's share of the votes."""

import numpy as np
from onnx import numpy_helper

from flowsift.detection.export.onnx_graph import Graph
from flowsift.detection.export.voting import Voting
from flowsift.forest.sweep import LEAF

ML_DOMAIN = "ai.onnx.ml"
_AT_MOST, _SUM = 0, 1  # ONNX's codes for a node's test, and for how trees are joined


def shares_of(graph: Graph, codes: str, voting: Voting, width: int) -> str:
    classes, mixtures = voting.forest.class_count, voting.forest.mixtures
    sizes = np.diff(voting.first_trees)
    home = _home(graph, codes, voting)
    away = graph.cast(graph("Not", graph("Equal", home, np.arange(len(sizes)))), np.float32)
    slots = int(sizes.max()) if len(mixtures) else 0
    sums = _summed_leaves(graph, graph("Concat", codes, away, axis=1), voting, width, slots)
    votes = graph.columns(sums, 0, classes)
    if slots:
        # A runtime adds trees up in any order, which rounds differently. So each tree only names
        # its mixture, and these are added in the order of the trees.
        table = graph("Identity", np.concatenate([np.zeros((1, classes), np.float32), mixtures]))
        named = graph.cast(sums, np.int64)
        split, *rest = (
            graph("Gather", table, graph("Gather", named, np.int64(classes + slot), axis=1))
            for slot in range(slots)
        )
        for mixture in rest:
            split = graph("Add", split, mixture)
        votes = graph("Add", votes, split)
    return graph("Div", votes, graph("Gather", sizes.astype(np.float32), home))


def _home(graph: Graph, codes: str, voting: Voting) -> str:
    """[flow, 1]: the expert with the nearest centre."""
    distances = [
        graph("ReduceL1", graph("Sub", codes, centre.astype(np.float32)), [1])
        for centre in voting.centres
    ] or [graph.columns(codes, 0, 1)]
    return graph("ArgMin", graph("Concat", *distances, axis=1), axis=1)


def _summed_leaves(graph: Graph, features: str, voting: Voting, width: int, slots: int) -> str:
    """[flow, whole votes by class, then for each tree of an expert its mixture's number or 0].

    Each tree gains a new root that sends other experts' flows to a leaf of no weight.
    """
    forest, classes = voting.forest, voting.forest.class_count
    trees, target = np.arange(len(forest)), forest.target.astype(np.int64)
    expert = np.searchsorted(voting.first_trees, trees, side="right") - 1
    tree = trees.repeat(np.diff(forest.starts))
    leaf = forest.feature == LEAF
    number = np.where(leaf, leaf.cumsum(), (~leaf).cumsum()) - 1  # among leaves, or among the rest
    left = (forest.starts[tree] + target)[~leaf]
    passed = np.concatenate([left, forest.starts[:-1]])
    mixed, slot = target[leaf] >= classes, (trees - voting.first_trees[expert])[tree[leaf]]
    weights = np.concatenate([np.where(mixed, target[leaf] - classes + 1, 1), 0 * trees])
    splits = np.concatenate([forest.threshold[~leaf], 0 * trees])
    lists = {
        "tree_roots": [len(left) + trees],
        "nodes_featureids": [forest.feature[~leaf], width + expert],
        "nodes_truenodeids": [number[passed]],
        "nodes_trueleafs": [leaf[passed]],
        "nodes_falsenodeids": [number[left + 1], leaf.sum() + trees],
        "nodes_falseleafs": [leaf[left + 1], np.ones_like(trees)],
        "leaf_targetids": [np.where(mixed, classes + slot, target[leaf]), 0 * trees],
    }
    return graph(
        "TreeEnsemble",
        features,
        domain=ML_DOMAIN,
        aggregate_function=_SUM,
        n_targets=classes + slots,
        nodes_modes=numpy_helper.from_array(np.full(len(splits), _AT_MOST, np.uint8)),
        nodes_splits=numpy_helper.from_array(splits.astype(np.float32)),
        leaf_weights=numpy_helper.from_array(weights.astype(np.float32)),
        **{name: np.concatenate(parts).astype(int).tolist() for name, parts in lists.items()},
    )
