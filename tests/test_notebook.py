"""The library in a real Jupyter kernel, with no widgets installed."""

import nbclient
import nbformat

CELLS = [
    "import sys; sys.modules['ipywidgets'] = None",
    "import scorecard_db as sdb; loans = sdb.loan_book(2_000); loans.to_csv('loans.csv', index=False)",
    "sdb.bin('loans.csv', target='bad')",
    "card = sdb.fit('loans.csv', target='bad'); card",
    "card.score('loans.csv')",
    "card.report('report.html', 'loans.csv')",
]


def test_bin_fit_score_and_report_run_in_a_plain_notebook(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    card, scores = (cell.outputs[-1]["data"]["text/html"] for cell in notebook.cells[3:5])
    assert "bureau_score" in card and "2000 rows" in scores
    assert "bureau_score" in (tmp_path / "report.html").read_text(encoding="utf-8")
