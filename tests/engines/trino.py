"""A throwaway Trino on the loopback interface, reached through its own DB-API driver."""

import os
import shutil
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from trino.dbapi import connect
from trino.exceptions import Error, HttpError

from tests.engines.servers import HOST, STARTUP_SECONDS, free_port
from tests.scoring.random_cards import rows_of

_INSTALLED = Path(__file__).parents[2] / ".venv-trino/opt/trino-server"
"""Where .ci/run puts it. SCORECARD_DB_TEST_TRINO names another folder that has its lib and plugin."""
_TYPES = {
    "double": "DOUBLE",
    "float": "REAL",
    "decimal128(12, 4)": "DECIMAL(12, 4)",
    "int32": "INTEGER",
    "string": "VARCHAR",
    "bool": "BOOLEAN",
    "date32[day]": "DATE",
}


class Trino:
    dialect, finite = "trino", False

    def __init__(self, port):
        self.con = connect(HOST, port, user="tester", catalog="memory", schema="default", max_attempts=1)

    def load(self, name, table):
        columns = [f'"{field.name.replace(chr(34), chr(34) * 2)}" {_TYPES[str(field.type)]}' for field in table.schema]
        self.run(f"CREATE TABLE {name} ({', '.join(columns)})")
        types = [_TYPES[str(field.type)] for field in table.schema]
        rows = [", ".join(map(_cell, row, types)) for row in rows_of(table)]
        self.run(f"INSERT INTO {name} VALUES ({'), ('.join(rows)})")

    def run(self, sql):
        return [tuple(row) for row in self.con.cursor().execute(sql).fetchall()]


def _cell(cell, sql_type):
    """As bytes, so that loading does not rest on the spelling that is under test."""
    if isinstance(cell, str):
        return f"from_utf8(X'{cell.encode().hex()}')"
    if isinstance(cell, float):
        return f"CAST(from_ieee754_64(X'{struct.pack('>d', cell).hex()}') AS {sql_type})"
    return f"CAST({'NULL' if cell is None else repr(str(cell))} AS {sql_type})"


@contextmanager
def trino_server(folder):
    home, port = Path(os.environ.get("SCORECARD_DB_TEST_TRINO", _INSTALLED)), free_port()
    if not home.is_dir():
        raise RuntimeError("Trino is not installed. Run: micromamba create --no-deps -p ./.venv-trino trino-server=434")
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\n")
    shutil.copytree(Path(home, "plugin/memory"), folder / "plugin/memory")
    settings = {
        "node.environment": "test",
        "node.bind-ip": HOST,
        "node.internal-address": HOST,
        "http-server.http.port": port,
        "discovery.uri": f"http://{HOST}:{port}",
    }
    (folder / "etc/config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    command = ["java", "-Xmx2g", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
    command += ["-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
    log = folder / "server.log"
    with log.open("w") as out, subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as server:
        try:
            trino, deadline = Trino(port), time.monotonic() + STARTUP_SECONDS
            while True:
                try:
                    trino.run("CREATE TABLE ready AS SELECT 1 AS n")
                    break
                except (Error, HttpError) as error:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"Trino did not start:\n{log.read_text()[-3000:]}") from error
                    time.sleep(1)
            yield trino
        finally:
            server.kill()
