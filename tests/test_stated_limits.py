"""Input past a stated limit is refused in a process that has little memory and little time."""

import json
import re
import subprocess
import sys
from pathlib import Path

from scorecard_db import limits

CAPPED = """
import resource, sys
import duckdb
import scorecard_db as sdb

resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
for name in sys.argv[1:]:
    try:
        if name.startswith("card"):
            sdb.load(name)
        else:
            data, spec = (name, None) if name.endswith(".csv") else ("loans.csv", name)
            sdb.fit(data, target="bad", spec=spec, con=duckdb.connect(config={"threads": 2}))
        print("accepted")
    except sdb.ScorecardError as error:
        print(" ".join(str(error).split()))
"""


def test_each_limit_is_refused_by_its_number(folder):
    def variable(**keys):
        return json.dumps({"variables": {"home": keys}})

    card = json.loads(Path("card.json").read_text())
    wide = ",".join(["bad", *(f"x{n}" for n in range(limits.MAX_COLUMNS))])
    cases = {
        "bins.json": (variable(cuts=list(range(limits.MAX_BINS))), limits.MAX_BINS - 1),
        "special.json": (variable(special=list(range(limits.MAX_SPECIAL_CODES + 1))), limits.MAX_SPECIAL_CODES),
        "groups.json": (variable(groups=[list(map(str, range(limits.MAX_CATEGORIES + 1)))]), limits.MAX_CATEGORIES),
        "include.json": (json.dumps({"include": ["x"] * (limits.MAX_VARIABLES + 1)}), limits.MAX_VARIABLES),
        "rules.json": (
            json.dumps({"constraints": [{"name": "x"}] * (limits.MAX_CONSTRAINTS + 1)}),
            limits.MAX_CONSTRAINTS,
        ),
        "deep.json": ("[" * 1_000_000, limits.MAX_NESTING),
        "nested.json": ("[" * 30 + "]" * 30, limits.MAX_NESTING),
        "deep.toml": ("x = " + "[" * 1_000_000, limits.MAX_NESTING),
        "dotted.toml": ("x." * 1_000_000 + "y = 1", limits.MAX_NESTING),
        "large.toml": ("#" * (limits.MAX_SPEC_BYTES + 1), limits.MAX_SPEC_BYTES),
        "wide.csv": (f"{wide}\n", limits.MAX_COLUMNS),
        "card_deep.json": ('{"x":' * 1_000_000, limits.MAX_NESTING),
        "card_wide.json": (json.dumps(card | {"variables": card["variables"][-1:] * 5_001}), limits.MAX_VARIABLES),
        "card_large.json": ("", limits.MAX_CARD_BYTES),
    }
    for name, (text, _) in cases.items():
        Path(name).write_text(text)
    with Path("card_large.json").open("wb") as sparse:
        sparse.truncate(50 * limits.MAX_CARD_BYTES)
    finished = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    for (name, (_, limit)), message in zip(cases.items(), finished.stdout.splitlines(), strict=True):
        assert f"{limit:,}" in message, f"{name}: {message}"


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    stated = {name: value for value, name in re.findall(r"\| ([\d,]+) \| `(MAX_\w+)` \|", page)}
    assert stated == {name: f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")}
