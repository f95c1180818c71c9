"""Two PMML evaluators that share nothing with this project, nor with each other."""

import json
import os
from contextlib import contextmanager
from pathlib import Path


def _cells(row):
    """As text, which the evaluator reads by the document's types. JSON spells NaN and Infinity as Java does."""
    spelled = {name: json.dumps(cell) if isinstance(cell, float | bool) else str(cell) for name, cell in row.items()}
    return {name: text for name, text in spelled.items() if row[name] is not None}


@contextmanager
def jpmml():
    import jpmml_evaluator
    from jpmml_evaluator.py4j import Py4JBackend
    from py4j.java_gateway import JavaGateway

    def evaluate(document, table):
        model = jpmml_evaluator.make_evaluator(document.encode(), backend=backend).verify()
        return [model.evaluate(_cells(row)) for row in table.to_pylist()]

    # The backend's own gateway leaves its JVM running.
    jars = Path(jpmml_evaluator.__file__).parent.glob("*/*.jar")
    gateway = JavaGateway.launch_gateway(classpath=os.pathsep.join(map(str, jars)), die_on_exit=True)
    backend = Py4JBackend(gateway)
    try:
        yield evaluate
    finally:
        gateway.shutdown()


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
