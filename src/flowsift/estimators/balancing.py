"""Evening out classes with SMOTE (Chawla et al., 2002) and random undersampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowsift.errors import InputError

NEIGHBOURS = 5


def balanced(
    X: NDArray[Any],
    y: NDArray[Any],
    *,
    seed: int,
    cap: int | None = None,
    undersample: bool = False,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows that are kept, in order, and then the synthetic ones.

    Every class grows to the size of the largest, or to `cap` if that is less. With `undersample`
    the size is that of the mean class, or `cap`, and larger classes are cut down to it. A class
    of one row has no neighbour to move towards, so it is repeated.
    """
    names, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(names) < 2:
        return X, y
    size = min(round(counts.mean()) if undersample else int(counts.max()), cap or len(y))
    kept, new_rows, new_labels = np.ones(len(y), bool), [], []
    generator = np.random.default_rng(seed)
    for each, count in enumerate(counts):
        rows = np.flatnonzero(classes == each)
        if count < size:
            new_rows.append(_synthetic(X[rows], size - count, seed + each))
            new_labels.append(y[rows[:1]].repeat(size - count))
        elif undersample:
            kept[generator.choice(rows, count - size, replace=False)] = False
    return np.concatenate([X[kept], *new_rows]), np.concatenate([y[kept], *new_labels])


def _synthetic(members: NDArray[Any], count: int, seed: int) -> NDArray[Any]:
    try:
        from imblearn.over_sampling import SMOTE
    except ModuleNotFoundError as error:
        raise InputError(
            "SMOTE needs imbalanced-learn. In flowsift's checkout, run: pip install '.[studies]'"
        ) from error
    size = len(members)
    if size == 1:
        return members.repeat(count, axis=0)
    # One class at a time, so that a tiny class does not lower the neighbours of all the others.
    smote = SMOTE(
        sampling_strategy={0: size + count},
        k_neighbors=min(NEIGHBOURS, size - 1),
        random_state=seed,
    )
    # SMOTE insists on a second class, which it then leaves alone.
    grown, _ = smote.fit_resample(np.vstack([members, members[:1]]), np.arange(size + 1) // size)
    return np.asarray(grown[size + 1 :])
