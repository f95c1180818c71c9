# Each target makes its own virtual environment, and needs only Python 3.11 or later.
# test-engines also needs PostgreSQL, MariaDB, MySQL, Trino, Java 17 and Chromium. .ci/run installs them on Debian.
PYTHON ?= python3
# Without cached bytecode, each process that a test starts would compile pandas and SciPy anew.
unexport PYTHONDONTWRITEBYTECODE
# The tests already run a process a core, and idle OpenMP threads would spin against the others.
export OMP_NUM_THREADS = 1
PYTEST_FLAGS ?= -q -n auto --maxprocesses 4 --dist loadfile
ENGINE_TESTS = tests/engines tests/report/test_report_in_browser.py tests/editor/browser tests/editor/test_server.py
MANUAL_TESTS = tests/test_docs.py tests/test_notebook.py tests/test_packaging.py tests/cli/test_credit_files.py

# Two more runs try other versions, on the tests that lean most on each library.
NEWEST_PYTHON ?= python3.13
OLDEST_TESTS = tests/spec tests/numerics/test_solvers.py tests/cli/test_commands.py tests/data/test_frame_columns.py \
	tests/data/test_layouts.py tests/data/test_statistical_files.py tests/report/test_report.py \
	tests/trees/test_booster_points.py
NEWEST_TESTS = $(OLDEST_TESTS) tests/model/test_released_files.py tests/trees/test_booster_files.py tests/trees/test_lightgbm.py \
	tests/training/test_published_results.py tests/scoring/test_score_rows.py tests/api/test_estimators.py \
	tests/validation/test_evaluation.py tests/test_notebook.py

.PHONY: demo test test-manual test-engines test-newest test-oldest lint clean

demo: .venv-demo/installed
	.venv-demo/bin/scorecard-db demo

test: .venv-test/installed
	.venv-test/bin/pytest $(PYTEST_FLAGS) $(addprefix --ignore=,$(ENGINE_TESTS) $(MANUAL_TESTS))

# The product as a user meets it: installed, in a notebook, by the manual's examples, and on the public files.
test-manual: .venv-test/installed
	.venv-test/bin/pytest $(PYTEST_FLAGS) $(MANUAL_TESTS)

test-engines: .venv-engines/installed
	.venv-engines/bin/pytest -q $(ENGINE_TESTS)

test-newest: .venv-newest/installed
	.venv-newest/bin/pytest $(PYTEST_FLAGS) $(NEWEST_TESTS)

test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest $(PYTEST_FLAGS) $(OLDEST_TESTS)

# mypy reads the types of every optional library, and this environment has them all.
lint: .venv-engines/installed
	.venv-engines/bin/ruff check .
	.venv-engines/bin/ruff format --check .
	.venv-engines/bin/mypy
	.venv-engines/bin/lint-imports

clean:
	rm -rf .venv-* build dist *.egg-info .*_cache .hypothesis

.venv-test/installed: EXTRAS = [test]
.venv-engines/installed: EXTRAS = [test-engines,lint]
.venv-newest/installed: override PYTHON = $(NEWEST_PYTHON)
.venv-newest/installed: RESOLUTION = highest
.venv-oldest/installed: RESOLUTION = lowest-direct

# pip cannot install the lower bounds in pyproject.toml, and uv can.
.venv-newest/installed .venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(@D)/bin/uv pip install --quiet --python $(@D) --resolution $(RESOLUTION) --only-binary :all: --editable ".[test]"
	@touch $@

.venv-%/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "This needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".$(EXTRAS)"
	@touch $@
