"""Turns SQLite's failures into one message each, with its remedy."""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from magic_context.errors import UserError


class StoreError(UserError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause, self.remedy = cause, remedy


def damaged(path: Path) -> StoreError:
    return StoreError(
        f"The database {path} is damaged.",
        "Run `magic-context restore FILE` with a backup, or `magic-context restore --salvage` to keep the memories.",
    )


def too_new(path: Path, found: int, known: int) -> StoreError:
    return StoreError(
        f"The database {path} is from a newer Magic Context (format {found}; this one knows {known}).",
        "Upgrade Magic Context, or run `magic-context restore FILE` with the backup made before that upgrade.",
    )


def _full(path: Path) -> StoreError:
    return StoreError(
        f"The disk that holds {path} is full or failing.",
        "Nothing new can be stored until you free some space.",
    )


def _read_only(path: Path) -> StoreError:
    return StoreError(
        f"Cannot write to {path}: it or its folder is read-only.",
        "Make both writable, or point MAGIC_CONTEXT_HOME at another folder, then run `magic-context stop`.",
    )


def _locked(path: Path) -> StoreError:
    return StoreError(f"Another program keeps {path} locked.", "Close it, then try again.")


_BY_CODE = {
    sqlite3.SQLITE_CORRUPT: damaged,
    sqlite3.SQLITE_NOTADB: damaged,
    sqlite3.SQLITE_FULL: _full,
    sqlite3.SQLITE_IOERR: _full,
    sqlite3.SQLITE_READONLY: _read_only,
    sqlite3.SQLITE_CANTOPEN: _read_only,
    sqlite3.SQLITE_PERM: _read_only,
    sqlite3.SQLITE_BUSY: _locked,
}


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _full(path) from error
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EEXIST):
            raise _read_only(path) from error
        raise
    except Exception as error:
        # peewee wraps the error, and after a full disk its rollback fails too and hides it.
        cause: BaseException | None = error
        while cause:
            if explain := _BY_CODE.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF):
                raise explain(path) from error
            cause = cause.__context__
        raise
