"""`scorecard-db edit` in a process of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Served(NamedTuple):
    address: str
    out: Path
    process: subprocess.Popen


@contextmanager
def served(card, rows, folder):
    card.save(folder / "card.json")
    rows.to_parquet(folder / "loans.parquet")
    command = [sys.executable, "-m", "scorecard_db", "edit", "card.json", "loans.parquet", "--out", "edited.json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield Served(address, folder / "edited.json", process)
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors, errors
