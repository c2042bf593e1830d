"""Database addresses: where the default is, and how to show one without its password."""

import os
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from plantroom.schema.errors import UsageError

FORMS = "Write sqlite:///path/to/file.db or mysql://user:password@host/database."
SERVER_SCHEMES = {"mysql", "mariadb", "mysql+pymysql", "mariadb+pymysql"}


def data_folder() -> Path:
    """Return the user's data folder, which does not depend on where cron starts."""
    from platformdirs import user_data_path

    return user_data_path("plantroom", appauthor=False, ensure_exists=True)


def resolve(address: str | Path | URL | None) -> URL:
    """Return the URL for an address, else for ``PLANTROOM_DB``, else for the default file.

    No error quotes the address, since a malformed one may hold a password anywhere.
    """
    address = address or os.environ.get("PLANTROOM_DB") or data_folder() / "plantroom.db"
    if isinstance(address, Path) or (isinstance(address, str) and _is_file_name(address)):
        address = URL.create("sqlite", database=str(address))
    url = address if isinstance(address, URL) else _parse(address)
    if url.get_backend_name() == "sqlite":
        if not url.database or url.database == ":memory:":
            raise UsageError(f"The SQLite address names no file. {FORMS}")
        return URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    if url.drivername not in SERVER_SCHEMES:
        raise UsageError(f"Only SQLite, MySQL and MariaDB (through PyMySQL) are served. {FORMS}")
    if not url.database:
        raise UsageError(f"The database address names no database. {FORMS}")
    return url.set(drivername="mysql+pymysql")


def display(url: URL) -> str:
    """Return a URL without its password or options, which can hold secrets too."""
    scheme = url.get_backend_name()
    if scheme == "sqlite":
        return f"sqlite:///{url.database}"
    return URL.create(scheme, url.username, None, url.host, url.port, url.database).__str__()


def _is_file_name(address: str) -> bool:
    return "://" not in address and address.endswith((".db", ".sqlite", ".sqlite3"))


def _parse(address: str) -> URL:
    if not address.startswith("sqlite") and address.count("@") > 1:
        raise UsageError("The database address has more than one @. In a password, write it %40.")
    try:
        return make_url(address)
    except (ArgumentError, ValueError):
        raise UsageError(f"The database address is not a URL. {FORMS}") from None
