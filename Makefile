# Each target makes its own virtual environment, and needs only Python 3.11 or later.
# test-engines also needs PostgreSQL, MariaDB, Java 17 and Chromium. .ci/run installs them on Debian.
PYTHON ?= python3
PYTEST_FLAGS ?= -q -n auto --maxprocesses 4 --dist loadfile
ENGINE_TESTS = tests/engines tests/report/test_report_in_browser.py

.PHONY: demo test test-engines lint clean

demo: .venv-demo/installed
	.venv-demo/bin/scorecard-db demo

test: .venv-test/installed
	.venv-test/bin/pytest $(PYTEST_FLAGS) $(addprefix --ignore=,$(ENGINE_TESTS))

test-engines: .venv-engines/installed
	.venv-engines/bin/pytest -q $(ENGINE_TESTS)

# mypy reads the types of every optional library, and this environment has them all.
lint: .venv-engines/installed
	.venv-engines/bin/ruff check .
	.venv-engines/bin/ruff format --check .
	.venv-engines/bin/mypy
	.venv-engines/bin/lint-imports

clean:
	rm -rf .venv-demo .venv-test .venv-engines build dist *.egg-info .*_cache .hypothesis

.venv-test/installed: EXTRAS = [test]
.venv-engines/installed: EXTRAS = [test-engines,lint]

.venv-%/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "This needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".$(EXTRAS)"
	@touch $@
