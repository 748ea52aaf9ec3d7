"""Real databases: DuckDB in this process, and a PostgreSQL server of the tests' own on a private socket."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


class DuckDB:
    dialect = "duckdb"

    def __init__(self):
        self.connection = pytest.importorskip("duckdb").connect()

    def store(self, table, arrow):
        self.connection.register("arriving", arrow)
        self.connection.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT * FROM arriving")

    def fetch(self, query):
        cursor = self.connection.execute(query)
        return [each[0] for each in cursor.description], cursor.fetchall()


class Postgres(DuckDB):
    dialect = "postgres"

    def __init__(self, connection):
        self.connection, self.duckdb = connection, DuckDB()

    def store(self, table, arrow):
        """With the types that DuckDB gives the columns."""
        self.duckdb.store("arrived", arrow)
        columns = ", ".join(
            '"{}" {}'.format(name.replace('"', '""'), kind.replace("DOUBLE", "FLOAT8").replace("_NS", ""))
            for name, kind, *_ in self.duckdb.fetch("DESCRIBE arrived")[1]
        ).replace("TINYINT", "SMALLINT")
        self.connection.execute(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*(column.to_pylist() for column in arrow.columns), strict=True):
                copy.write_row(row)


@pytest.fixture(scope="session")
def postgres():
    psycopg = pytest.importorskip("psycopg")
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if not (pg_ctl := shutil.which("pg_ctl", path=os.pathsep.join([*folders, os.environ["PATH"]]))):
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, timeout=120)

        control("init", "-o", "--username=tests --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync")
        control("start", "--log", f"{folder}/log", "-o", f"-k {folder} -p 5432 -c listen_addresses='' -F")
        try:
            with psycopg.connect(
                host=folder, port=5432, user="tests", dbname="postgres", autocommit=True
            ) as connection:
                yield Postgres(connection)
        finally:
            control("stop", "--mode=immediate")


@pytest.fixture(params=["duckdb", "postgres"])
def database(request):
    return DuckDB() if request.param == "duckdb" else request.getfixturevalue("postgres")
