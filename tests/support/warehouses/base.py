"""What the stand-ins share: an HTTP server, the rows, and a record of what was sent."""

import gzip
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import duckdb
import sqlglot

from judges.core.attempt import SqlTarget

SECRET = "dummy-secret-of-the-tests"
# A query with one of these words never ends, or finds the service down.
ENDLESS, OUTAGE = "endless", "outage"


@dataclass
class Query:
    """`settings` are those that came with it, in the protocol's own words."""

    sql: str
    settings: dict
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    columns: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    error: str = ""
    cancelled: bool = False

    @property
    def running(self):
        return ENDLESS in self.sql and not self.cancelled


class StandIn:
    """`ran` holds the queries that would be billed, `compiled` those that were only planned."""

    dialect = ""

    def __init__(self, script):
        self.ran, self.compiled, self.requests, self._queries = [], [], [], {}
        self.table_bytes = 1 << 20
        self._rows = duckdb.connect(config={"enable_external_access": False, "threads": 1})
        self._rows.execute(f"ATTACH ':memory:' AS shop; CREATE SCHEMA shop.s; USE shop.s; {script}")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self._server.handle_error = lambda *_: None
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def target(self, options=""):
        return SqlTarget(database=f"{self.url}endpoint={self.endpoint}{options and '&'}{options}")

    def execute(self, sql):
        return self._rows.cursor().execute(f"USE shop.s; {sql}")

    def answer(self, query, columns, rows):
        """`columns` are names with DuckDB's types."""
        query.columns, query.rows = columns, rows
        self._queries[query.id] = query
        return query

    def compute(self, query, prefix=""):
        self._queries[query.id] = query
        try:
            tree = sqlglot.parse_one(query.sql, self.dialect)
            if ENDLESS not in query.sql:
                found = self.execute(prefix + tree.sql("duckdb"))
                query.columns = [(column[0], str(column[1])) for column in found.description]
                query.rows = found.fetchall()
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            query.error = str(error).splitlines()[0]
        return query

    def run(self, query):
        self.ran.append(query)
        return self.compute(query)

    def compile(self, query):
        self.compiled.append(query)
        return self.compute(query, "DESCRIBE ")

    def scan_of(self, sql):
        return self.table_bytes if re.search(r"FROM [^(]", sql, re.IGNORECASE) else 0

    def _handler(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.headers.get("Content-Encoding") == "gzip":
                    body = gzip.decompress(body)
                path = urlsplit(self.path).path
                stand_in.requests.append((path, self.headers.get("Authorization", ""), body))
                status, reply = stand_in.reply(path, self.headers, body)
                content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        return Handler
