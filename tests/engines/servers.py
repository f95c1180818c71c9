"""Throwaway database servers on the loopback interface, for the tests and the benchmarks."""

import getpass
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
STARTUP_SECONDS = 300
QUICK_JIT = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m"
"""On small tables, the optimising compiler costs more than it saves.

Without it the JVM keeps only 48 MB for compiled code. Spark fills that in a minute, and may then exit.
"""


@contextmanager
def postgres_server() -> Iterator[str]:
    """The URL, with a password, of a superuser on a new PostgreSQL server."""
    import psycopg

    password, port = secrets.token_hex(8), free_port()
    with _folder_of("postgres") as (folder, account):
        (folder / "password").write_text(password)
        create = [_program("initdb"), "-D", "data", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password"]
        _run([*create, "-E", "UTF8", "--locale=C", "--no-sync"], folder, account)
        serve = [_program("postgres"), "-D", "data", "-h", HOST, "-p", str(port), "-k", "", "-c", "fsync=off"]
        url = f"postgresql://tester:{password}@{HOST}:{port}/postgres"
        with _serving(serve, folder, account, lambda: psycopg.connect(url).close(), signal.SIGQUIT):
            yield url


@contextmanager
def mariadb_server() -> Iterator[str]:
    """The URL, with a password, of an empty database on a new MariaDB server."""
    with _folder_of("mysql") as (folder, account):
        common = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
        _run([_program("mariadb-install-db"), *common, "--skip-test-db"], folder, account)
        with _serving_mysql([_program("mariadbd"), *common], folder, account) as address:
            yield f"mariadb://{address}"


@contextmanager
def mysql_server() -> Iterator[str]:
    """The same on MySQL itself, from the conda environment that SCORECARD_DB_TEST_MYSQL names or .ci/run makes."""
    home = Path(os.environ.get("SCORECARD_DB_TEST_MYSQL") or Path(__file__).parents[2] / ".venv-mysql")
    if not (program := home / "bin/mysqld").exists():
        raise RuntimeError(f"MySQL is not installed. Run: micromamba create -p {home} -c conda-forge mysql-server")
    with tempfile.TemporaryDirectory(prefix="mysql_") as folder:
        common = [str(program), "--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        _run([*common, "--initialize"], Path(folder), None)
        with _serving_mysql([*common, "--mysqlx=OFF", "--skip-log-bin"], Path(folder), None) as address:
            yield f"mysql://{address}"


@contextmanager
def _serving_mysql(command: list[str], folder: Path, account: str | None) -> Iterator[str]:
    import pymysql

    password, port = secrets.token_hex(8), free_port()
    (folder / "setup.sql").write_text(
        "CREATE DATABASE risk CHARACTER SET utf8mb4;\n"
        f"CREATE USER tester@'{HOST}' IDENTIFIED BY '{password}';\n"
        f"GRANT ALL ON *.* TO tester@'{HOST}';\n"
    )
    serve = [*command, f"--bind-address={HOST}", f"--port={port}", "--skip-name-resolve"]
    serve += [f"--socket={folder / 'socket'}", f"--init-file={folder / 'setup.sql'}"]

    def probe() -> None:
        pymysql.connect(host=HOST, port=port, user="tester", password=password, database="risk").close()

    with _serving(serve, folder, account, probe, signal.SIGKILL):
        yield f"tester:{password}@{HOST}:{port}/risk"


@contextmanager
def spark_session(master: str = "local[2]", settings: dict[str, str] | None = None) -> Iterator[Any]:
    """A classic SparkSession whose warehouse is a temporary folder."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP=HOST, PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory(prefix="spark_") as folder:
        builder = SparkSession.builder.master(master)
        for name, value in (_spark_settings(folder) | (settings or {})).items():
            builder = builder.config(name, value)
        session = builder.getOrCreate()
        try:
            yield session
        finally:
            session.stop()


@contextmanager
def spark_cluster() -> Iterator[str]:
    """The URL of a Spark Connect server whose two executors are processes of their own."""
    import pyspark

    port = free_port()
    with tempfile.TemporaryDirectory(prefix="spark_") as folder:
        # Workers write under SPARK_HOME, so it is a folder of ours.
        for part in ("bin", "jars", "python"):
            Path(folder, part).symlink_to(Path(pyspark.__file__).with_name(part))
        settings = _spark_settings(folder) | {
            "spark.driver.memory": "1g",
            "spark.driver.extraJavaOptions": QUICK_JIT,
            "spark.executor.extraJavaOptions": QUICK_JIT,
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": str(port),
        }
        serve = ["env", f"SPARK_HOME={folder}", f"SPARK_LOCAL_IP={HOST}", "SPARK_SCALA_VERSION=2.13"]
        serve += ["bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
        serve += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
        serve += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
        with _serving(
            serve, Path(folder), None, lambda: socket.create_connection((HOST, port)).close(), signal.SIGTERM
        ):
            yield f"sc://{HOST}:{port}"


def _spark_settings(warehouse: str) -> dict[str, str]:
    return {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.host": HOST,
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": warehouse,
    }


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _program(name: str) -> str:
    # Debian keeps the servers' programs off the PATH.
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise RuntimeError(f"{name} is not installed. On Debian: apt-get install postgresql mariadb-server")


@contextmanager
def _folder_of(service_account: str) -> Iterator[tuple[Path, str | None]]:
    """Neither server runs as root, so root hands it to the account that its package made."""
    account = service_account if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix=f"{service_account}_") as folder:
        if account:
            shutil.chown(folder, account)
        yield Path(folder), account


def _run(command: list[str], folder: Path, account: str | None) -> None:
    finished = subprocess.run(command, cwd=folder, user=account, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{finished.stdout}{finished.stderr}")


@contextmanager
def _serving(
    command: list[str], folder: Path, account: str | None, probe: Callable[[], None], stop: signal.Signals
) -> Iterator[None]:
    log = folder / "server.log"
    with log.open("w") as out, subprocess.Popen(command, cwd=folder, user=account, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while True:
                try:
                    probe()
                    break
                except Exception as error:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}") from error
                    time.sleep(0.1)
            yield
        finally:
            server.send_signal(stop)
