"""Read-only sessions on MySQL and PostgreSQL. The server itself ends a statement that takes too long."""

import ssl
from abc import ABC, abstractmethod
from typing import Any

import psycopg
import pymysql

from apps.warehouses.sources.address import MYSQL, POSTGRESQL, SourceAddress

CONNECT_SECONDS = 10
GRACE_SECONDS = 5  # for the server to report its own time-out, before the client gives up
ERRORS = (pymysql.Error, psycopg.Error, OSError)

Row = tuple[Any, ...]


class Driver(ABC):
    """One connection, in one read-only transaction."""

    dialect: str  # sqlglot's name for it
    # The schema, table and column of each column of the tables of one name, and whether the table
    # is the one meant when the catalog's name for it has no schema.
    columns: str
    # A column's value to 18 places, as the warehouse sums it. Through text, a float keeps the digits
    # that an import copies.
    exact: str
    connection: Any

    @abstractmethod
    def __init__(self, address: SourceAddress, seconds: int) -> None: ...

    @abstractmethod
    def execute(self, sql: str, values: dict[str, str] | None = None) -> list[Row]:
        """One statement. A text that holds several is refused."""

    @staticmethod
    @abstractmethod
    def timed_out(error: Exception) -> bool: ...

    def close(self) -> None:
        self.connection.close()


class MySql(Driver):
    dialect = "mysql"
    columns = (
        "select table_schema, table_name, column_name, true from information_schema.columns "
        "where table_schema = database() and lower(table_name) = %(table)s"
    )
    exact = "cast(cast({} as char) as decimal(65, 18))"

    def __init__(self, address: SourceAddress, seconds: int) -> None:
        self.connection = pymysql.connect(
            host=address.host,
            port=address.port,
            database=address.database,
            user=address.user,
            password=address.password.encode(),  # PyMySQL would encode text as Latin-1
            ssl=_context(address),
            ssl_disabled=address.tls == "false",
            local_infile=False,
            sql_mode="",  # ANSI_QUOTES and NO_BACKSLASH_ESCAPES would change what a checked filter means
            connect_timeout=CONNECT_SECONDS,
            read_timeout=seconds + GRACE_SECONDS,
            write_timeout=CONNECT_SECONDS,
            program_name="tierline",
        )
        if "mariadb" in self.execute("select version()")[0][0].lower():
            self.execute(f"set session max_statement_time = {seconds}")
        else:
            self.execute(f"set session max_execution_time = {seconds * 1000}")
        self.execute("set session transaction read only")  # of the session, since DDL ends a transaction

    def execute(self, sql: str, values: dict[str, str] | None = None) -> list[Row]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, values)
            return list(cursor.fetchall())

    @staticmethod
    def timed_out(error: Exception) -> bool:
        return error.args[:1] in [(1969,), (3024,)]  # MariaDB's code, and MySQL's


class PostgreSql(Driver):
    dialect = "postgres"
    columns = (
        "select table_schema::text, table_name::text, column_name::text, "
        "table_schema = any(current_schemas(false)) and not exists ("
        "  select from pg_namespace where lower(nspname) = %(database)s and nspname <> current_database()"
        ") from information_schema.columns where lower(table_name) = %(table)s"
    )
    exact = "round(cast(cast({} as text) as numeric), 18)"

    def __init__(self, address: SourceAddress, seconds: int) -> None:
        modes = {"": "prefer", "false": "disable", "unverified": "require", "true": "verify-full"}
        self.connection = psycopg.connect(
            host=address.host,
            port=address.port,
            dbname=address.database,
            user=address.user,
            password=address.password,
            sslmode=modes[address.tls],
            sslrootcert=(address.ca or ssl.get_default_verify_paths().cafile)
            if address.tls == "true"
            else None,
            connect_timeout=CONNECT_SECONDS,
            # libpq has no time-out for a reply. Keepalives notice a server that has gone.
            keepalives_idle=CONNECT_SECONDS,
            keepalives_interval=GRACE_SECONDS,
            keepalives_count=3,
            client_encoding="utf8",
            application_name="tierline",
        )
        self.connection.read_only = True
        # LOCAL, since behind PgBouncer a session's settings would pass to other clients.
        self.execute(f"set local statement_timeout = {seconds * 1000}")
        self.execute("set local standard_conforming_strings = on")

    def execute(self, sql: str, values: dict[str, str] | None = None) -> list[Row]:
        # Binary results need the extended protocol, which takes only one statement.
        cursor = self.connection.execute(sql, values, binary=True)
        return cursor.fetchall() if cursor.description else []

    @staticmethod
    def timed_out(error: Exception) -> bool:
        return isinstance(error, psycopg.errors.QueryCanceled)


DRIVERS: dict[str, type[Driver]] = {MYSQL: MySql, POSTGRESQL: PostgreSql}


def _context(address: SourceAddress) -> ssl.SSLContext | None:
    """With a context, PyMySQL refuses a server that has no TLS."""
    if address.tls in ("", "false"):
        return None
    context = ssl.create_default_context(cafile=address.ca or None)
    if address.tls == "unverified":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
