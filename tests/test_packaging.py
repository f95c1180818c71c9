"""Installed from a wheel or a git URL, the package has all its files and runs from any folder."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, cwd):
    finished = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}


def as_wheel(project):
    run(*PIP, "wheel", *OFFLINE, ".", cwd=project)
    return next(project.glob("*.whl"))


def as_git_url(project):
    for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test"]):
        run("git", *step, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_runs_from_any_folder(tmp_path, package):
    project, environment = tmp_path / "project", tmp_path / "environment"
    for name in ("scorecard_db", "sql_templates"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project)
    expected = files_in(project / "scorecard_db") | {
        "sql_templates" / path for path in files_in(project / "sql_templates")
    }
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    (site,) = environment.glob("lib/*/site-packages")
    # The libraries come from this environment. A .pth file does not bring along its editable install of the project.
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    run(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", "--no-compile", package(project), cwd=tmp_path)
    shutil.rmtree(project)

    assert files_in(site / "scorecard_db") == expected
    assert run(python, "-c", "import scorecard_db; print(scorecard_db.__file__)", cwd=tmp_path).startswith(str(site))
    assert "Gini" in run(environment / "bin" / "scorecard-db", "demo", "--rows", 2_000, cwd=tmp_path)


@pytest.mark.parametrize(
    ("module", "use", "extra"),
    [("sklearn", "sdb.WOETransformer", "sklearn"), ("pyreadstat", "sdb.profile('a.dta')", "sas")],
)
def test_a_missing_extra_gets_its_install_command(tmp_path, module, use, extra):
    (tmp_path / "a.dta").touch()
    program = (
        f"import sys; sys.modules[{module!r}] = None; import scorecard_db as sdb; from scorecard_db import *; {use}"
    )
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert finished.stderr.rstrip().endswith(f'this needs {module}. Run: pip install "scorecard_db[{extra}]"')
