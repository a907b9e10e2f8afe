"""From a HiveServer2 error message to the class of error that is raised for it."""

import re

from apps.warehouses.session import (
    Denied,
    ExecutionError,
    NoFiles,
    SettingRefused,
    SqlError,
    Unreachable,
    WarehouseError,
)


class UnknownHandle(Unreachable):
    """This server has no such session or statement. Another may."""


QUERY_ID = re.compile(r"; Query ID: \S+\s*$")  # Hive 4.1 appends it
# The first that matches counts. The message's start tells nothing: Hive 4 begins with "Error while
# compiling statement" whenever a statement fails, and with async compile any error can come late.
KINDS: list[tuple[str, type[WarehouseError]]] = [
    (r"Invalid (Session|Operation)Handle|(Session|Operation) does not exist", UnknownHandle),
    (r"Cannot modify \S+ at runtime|Cannot modify the value of", SettingRefused),
    (r"Permission denied|AccessControlException", Denied),
    (r"No files matching path|LOAD DATA input path does not exist|LOAD_DATA_PATH_NOT_EXISTS", NoFiles),
    (r"AlreadyExistsException|AnalysisException|ParseException|catalyst\.analysis\.", SqlError),
    (r"Execution Error, return code|Error in acquiring locks", ExecutionError),
    (r"Error running query|SparkException", ExecutionError),  # Spark may give only the root cause
]


def error_of(message: str) -> WarehouseError:
    kind = next((kind for pattern, kind in KINDS if re.search(pattern, message)), SqlError)
    return kind(QUERY_ID.sub("", message))
