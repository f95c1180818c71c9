"""Two PMML evaluators that share nothing with this project, nor with each other."""

import json
from contextlib import contextmanager


def _cells(row):
    """As text, which the evaluator reads by the document's types. JSON spells NaN and Infinity as Java does."""
    spelled = {name: json.dumps(cell) if isinstance(cell, float | bool) else str(cell) for name, cell in row.items()}
    return {name: text for name, text in spelled.items() if row[name] is not None}


@contextmanager
def jpmml():
    from jpmml_evaluator import make_evaluator
    from jpmml_evaluator.py4j import Py4JBackend

    def evaluate(document, table):
        model = make_evaluator(document.encode(), backend=backend).verify()
        return [model.evaluate(_cells(row)) for row in table.to_pylist()]

    backend = Py4JBackend()
    try:
        yield evaluate
    finally:
        Py4JBackend.destroyGateway()


@contextmanager
def pmml4s():
    from pypmml import Model

    def evaluate(document, table):
        model = Model.fromString(document)
        return [json.loads(model.predict(json.dumps([_cells(row)])))[0] for row in table.to_pylist()]

    try:
        yield evaluate
    finally:
        Model.close()
