from contextlib import closing

from judges.core.sql.engines.database import Database
from judges.core.sql.engines.sources import open_script


def schema_from_ddl(ddl, dialect):
    native, declared = open_script(ddl, dialect)
    with closing(native):
        return Database(native, dialect, declared).schema
