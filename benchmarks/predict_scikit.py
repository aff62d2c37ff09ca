"""Predicts run times by each of the methods that Uskov and Dikov compared.

Standard input is JSON with the samples that are `seen` and `unseen`. Standard
output is JSON with each method's milliseconds for the unseen ones. As pgmoat
does, each predicts the logarithm of time. Lasso, Ridge and SVR choose their
penalty by cross-validation within the seen samples.
"""

import json
import sys
import warnings
from typing import Any

import numpy
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR


def regressors() -> dict[str, Any]:
    return {
        "Lasso": LassoCV(cv=3, n_alphas=20),
        "Ridge": RidgeCV(alphas=numpy.logspace(-3, 3, 13)),
        "SVR": GridSearchCV(SVR(), {"C": [1, 10, 100]}, cv=3),
        "dense network": MLPRegressor((128, 64), max_iter=500, early_stopping=True, n_iter_no_change=30, random_state=1),
        "boosting": GradientBoostingRegressor(n_estimators=300, max_depth=5, learning_rate=0.05, subsample=0.8, random_state=1),
    }


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    fold = json.load(sys.stdin)
    samples, seen = fold["seen"] + fold["unseen"], len(fold["seen"])
    target = numpy.log([max(s["ms"], 1e-3) for s in fold["seen"]])
    terms = [{str(term["k"]): term["v"] for term in s["terms"]} for s in samples]
    counts = DictVectorizer(sparse=False).fit(terms[:seen]).transform(terms)
    plan = numpy.log1p([[s["cost"], s["rows"]] for s in samples])
    plan = StandardScaler().fit(plan[:seen]).transform(plan)
    predictions = {}
    for name, text in {"bag of words": counts, "TF-IDF": TfidfTransformer().fit(counts[:seen]).transform(counts).toarray()}.items():
        x = numpy.hstack([plan, text])
        for method, regressor in regressors().items():
            logarithms = regressor.fit(x[:seen], target).predict(x[seen:]).clip(target.min(), target.max())
            predictions[f"{name}, cost, rows, {method}"] = numpy.exp(logarithms).tolist()
    json.dump(predictions, sys.stdout)


if __name__ == "__main__":
    main()
