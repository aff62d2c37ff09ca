"""Prints the seconds that scikit-learn takes to fit a random forest.

The arguments are the rows, trees, features for each split and threads. Standard
input holds the targets and then the matrix, as little-endian 32-bit floats.
"""

import sys
import time

import numpy
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def main() -> None:
    rows, trees, features, threads = map(int, sys.argv[1:])
    numbers = numpy.frombuffer(sys.stdin.buffer.read(), dtype="<f4").copy()
    targets, matrix = numbers[:rows], numbers[rows:].reshape(rows, -1)
    kind = RandomForestClassifier if set(targets) <= {0, 1} else RandomForestRegressor
    forest = kind(n_estimators=trees, max_features=features, n_jobs=threads, random_state=1)
    start = time.perf_counter()
    forest.fit(matrix, targets)
    print(f"{time.perf_counter() - start:.6f}")


if __name__ == "__main__":
    main()
