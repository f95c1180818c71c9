"""The widget in a real JupyterLab."""

import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import anywidget
import nbformat
import pytest
from playwright.sync_api import expect

import scorecard_db as sdb
from tests.editor.browser.screen import Screen

CELLS = [
    'import scorecard_db as sdb\n\neditor = sdb.load("card.json").edit("loans.parquet")\neditor',
    'editor.drop("utilisation")\nprint(editor.history()["action"].tolist())',
]
OFFLINE = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--ServerApp.terminals_enabled=False"]
OFFLINE += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]


@pytest.fixture
def notebook(first, book, tmp_path):
    """The address of a notebook, on a server whose settings and files are all in the test's folder."""
    first.save(tmp_path / "card.json")
    book.to_parquet(tmp_path / "loans.parquet")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "editing.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    settings = os.environ | {name: str(tmp_path / f".{name}") for name in folders} | {"JUPYTER_TOKEN": token}
    # The widget's extension is where its package was installed, which need not be this interpreter's prefix.
    settings["JUPYTER_PATH"] = str(Path(anywidget.__file__).parents[4] / "share" / "jupyter")
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(
        [*command, *OFFLINE], cwd=tmp_path, env=settings, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("is running at" in line for line in server.stderr), "JupyterLab did not start"
            yield f"http://127.0.0.1:{port}/lab/tree/editing.ipynb?token={token}"
        finally:
            server.terminate()
            server.communicate(timeout=60)


def run_cell(tab, position):
    tab.locator(".jp-Notebook .jp-Cell .cm-content").nth(position).click()
    tab.keyboard.press("Control+Enter")


def menu(tab, title, item):
    tab.get_by_role("menuitem", name=title, exact=True).click()
    tab.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def test_editing_in_jupyterlab(tab, notebook):
    tab.goto(notebook)
    expect(tab.get_by_text("| Idle")).to_be_visible()
    tab.get_by_role("button", name="No", exact=True).click()  # No news from the network.
    run_cell(tab, 0)
    screen = Screen(tab).settle()
    screen.choose("age")
    screen.drag(screen["cut 3"], right=60)
    screen.expect_edits(1, "age: moved the cut at 40")
    screen.shoot("jupyterlab", whole=False)

    # In JupyterLab these keys would move to another cell, and delete one.
    for key in ("d", "d", "ArrowLeft", "ArrowDown", "Enter"):
        tab.keyboard.press(key)
    screen.expect_edits(2, "age: moved the cut")
    tab.keyboard.press("Control+z")
    screen.expect_edits(1)
    screen.choose("purpose")
    screen.drag(screen["category holiday"], onto=screen.root.locator('[data-group="0"]'))
    screen.expect_edits(2, "moved holiday")
    expect(tab.locator(".jp-Notebook .jp-Cell")).to_have_count(2)

    run_cell(tab, 1)
    expect(tab.get_by_text("['move_cut', 'regroup', 'drop']")).to_be_visible()
    screen.expect_edits(3, "utilisation: dropped")
    with tab.expect_download() as download:
        screen["save"].click()
    assert len(sdb.load(download.value.path()).record.edits) == 3

    with tab.expect_response(lambda response: response.request.method == "PUT" and "editing" in response.url):
        menu(tab, "File", "Save Notebook")
    tab.reload()
    screen.expect_edits(3, "utilisation: dropped")
    tab.set_viewport_size({"width": 860, "height": 1100})
    expect(screen.root.locator(".bins .wide").first).to_be_hidden()
    screen.choose("bureau_score")
    screen.shoot("narrow cell", whole=False)
    assert screen.overflowing() == []

    menu(tab, "Kernel", "Shut Down Kernel")
    expect(tab.get_by_text("No Kernel").first).to_be_visible()
    screen["undo"].click()
    expect(screen.root.get_by_role("alert")).to_contain_text("The kernel does not answer")
    assert tab.outside == []
