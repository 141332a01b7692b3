import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method
from magic_context.sessions.import_file import Imported, import_file


class Import(msgspec.Struct):
    path: str
    host: str
    directory: str | None = None


@method("search.import")
async def import_sessions(daemon: Daemon, client: Client, params: Import) -> Imported:
    """Store and index the sessions in one of `host`'s files. `directory` overrides the one that they name."""
    return await import_file(daemon, params.host, params.path, params.directory)
