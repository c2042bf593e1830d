"""Trees to test with: fitted ones, and built ones of shapes that data rarely gives."""

import numpy as np

from plantroom.modeling.estimators.discretizers import EADCDiscretizer
from plantroom.modeling.estimators.id3 import ID3Classifier
from plantroom.modeling.trees import Tree
from plantroom.modeling.trees.nodes import LEAF, Nodes


def noisy_rows(seed, n_rows=600):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3)) * [1, 1e-4, 1e5]
    y = np.digitize(X[:, 0] + random.normal(size=n_rows), [-0.5, 0.5])
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y


def fit(X, y, discretizer=None, min_node_size=2):
    discretizer = (discretizer or EADCDiscretizer()).fit(X)
    id3 = ID3Classifier(min_node_size).fit(discretizer.transform(X), y)
    return Tree.of(discretizer, id3), discretizer, id3


def probes(tree, n_rows=400, missing=0.05):
    """Rows on the cuts, one double to either side of them, far outside them, and missing."""
    random = np.random.default_rng(0)
    columns = []
    for cuts in tree.cuts:
        near = [cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), [-1e200, 1e200]]
        columns.append(random.choice(np.concatenate(near), n_rows))
    X = np.column_stack(columns)
    X[random.random(X.shape) < missing] = np.nan
    return X


def _binary_tree(column, parent):
    """Each column is cut at 0.35, and each node gives one of three classes at random."""
    code = (np.arange(len(parent)) + 1) % 2
    counts = np.eye(3, dtype=int)[np.random.default_rng(0).integers(3, size=len(parent))]
    cuts = (np.array([0.35]),) * (column.max() + 1)
    return Tree(cuts, Nodes(column, parent, code, counts))


def full_tree(depth):
    node = np.arange(2 ** (depth + 1) - 1)
    level = np.log2(node + 1).astype(int)
    return _binary_tree(np.where(level < depth, level, LEAF), (node - 1) // 2)


def chain(depth):
    """Below each cut is a leaf, and above it the next column's split."""
    node = np.arange(2 * depth + 1)
    column = np.where((node % 2 == 0) & (node < 2 * depth), node // 2, LEAF)
    return _binary_tree(column, np.maximum((node - 1) // 2 * 2, -1))
