"""Snowflake's REST protocol, with results as JSON."""

import json

from tests.support.installation import eventually
from tests.support.warehouses.base import OUTAGE, SECRET, Query, StandIn

TYPES = {"INTEGER": "fixed", "BIGINT": "fixed", "HUGEINT": "fixed", "DOUBLE": "real"}
OWN = "FROM duckdb_{}() WHERE database_name = 'shop'"
PLACE = "upper(schema_name), upper(table_name)"
CATALOGUE = {
    "CURRENT_DATABASE()": "SELECT 'SHOP', 'S'",
    "information_schema.tables": f"""
        SELECT {PLACE}, comment, 'BASE TABLE' {OWN.format("tables")}
        UNION ALL SELECT 'S', upper(view_name), comment, 'VIEW' {OWN.format("views")}""",
    "information_schema.views": f"SELECT 'S', upper(view_name), upper(sql) {OWN.format('views')}",
    "information_schema.columns": f"""
        SELECT {PLACE}, upper(column_name), if(data_type = 'VARCHAR', 'TEXT', 'NUMBER'), 38, 0,
            if(is_nullable, 'YES', 'NO'), NULL::TEXT, comment {OWN.format("columns")}""",
    "SHOW PRIMARY KEYS": f"""
        SELECT 'S' AS schema_name, upper(table_name) AS table_name, constraint_name,
            upper(constraint_column_names[1]) AS column_name, 1 AS key_sequence
        {OWN.format("constraints")} AND constraint_type = 'PRIMARY KEY'""",
    "SHOW UNIQUE KEYS": "SELECT 1 AS key_sequence WHERE false",
    "SHOW IMPORTED KEYS": f"""
        SELECT 'S' AS fk_schema_name, upper(table_name) AS fk_table_name, 1 AS key_sequence,
            upper(constraint_column_names[1]) AS fk_column_name, constraint_name AS fk_name,
            'SHOP' AS pk_database_name, 'S' AS pk_schema_name,
            upper(referenced_table) AS pk_table_name,
            upper(referenced_column_names[1]) AS pk_column_name
        {OWN.format("constraints")} AND constraint_type = 'FOREIGN KEY'""",
}


class Snowflake(StandIn):
    dialect = "snowflake"
    url = "snowflake://ann@acme/SHOP/S?warehouse=SMALL&role=READER&"
    variables = {"SNOWFLAKE_PASSWORD": SECRET}

    def tag_and_timeout(self, query):
        session = self.login["SESSION_PARAMETERS"]
        return session["QUERY_TAG"], int(query.settings["STATEMENT_TIMEOUT_IN_SECONDS"])

    def reply(self, path, headers, body):
        match path.split("/")[1:]:
            case ["session", "v1", "login-request"]:
                return 200, self._sign_in(json.loads(body)["data"])
            case ["queries", "v1", "query-request"]:
                query = self._take(json.loads(body))
                eventually(lambda: not query.running)
                return 200, self._result(query)
        return 200, {"success": True}

    def _sign_in(self, login):
        self.login = login
        if (password := login.get("PASSWORD", SECRET)) != SECRET:
            return {"success": False, "code": "390100", "message": f"{password} is incorrect."}
        data = {"token": "session", "masterToken": "master", "sessionId": 1}
        wanted = login["SESSION_PARAMETERS"].get("CLIENT_TELEMETRY_ENABLED") != "false"
        parameters = [{"name": "CLIENT_TELEMETRY_ENABLED", "value": wanted}]
        return {"success": True, "data": data | {"parameters": parameters}}

    def _take(self, request):
        sql, settings = request["sqlText"], request.get("parameters") or {}
        if sql == "SELECT SYSTEM$CANCEL_ALL_QUERIES(1)":
            for query in self.ran:
                query.cancelled |= query.running
            return self.answer(Query(sql, settings), [("status", "VARCHAR")], [("cancelled",)])
        for mark, own in CATALOGUE.items():
            if mark in sql:
                found = self.execute(own)
                columns = [(column[0], str(column[1])) for column in found.description]
                return self.answer(Query(sql, settings), columns, found.fetchall())
        planned = sql.removeprefix("EXPLAIN USING JSON ")
        if planned == sql and not request.get("describeOnly"):
            return self.run(Query(sql, settings))
        plan = json.dumps({"GlobalStats": {"bytesAssigned": self.scan_of(planned)}})
        error = self.compile(Query(planned, settings)).error
        return self.answer(Query("", settings, error=error), [("content", "VARCHAR")], [(plan,)])

    def _result(self, query):
        code, state, message = "002003", "42S02", query.error
        if OUTAGE in query.sql:
            code, state, message = "090073", "22000", "The warehouse is over its quota."
        if message:
            data = {"queryId": query.id, "sqlState": state, "errorCode": code}
            return {"success": False, "code": code, "message": message, "data": data}
        common = {"nullable": True, "precision": 38, "scale": 0, "length": 99, "byteLength": 99}
        data = {
            "queryId": query.id,
            "queryResultFormat": "json",
            "statementTypeId": 4096,
            "rowtype": [
                {"name": n, "type": TYPES.get(t, "text")} | common for n, t in query.columns
            ],
            "rowset": [[None if v is None else str(v) for v in row] for row in query.rows],
            "total": len(query.rows),
            "returned": len(query.rows),
        }
        return {"success": True, "data": data}
