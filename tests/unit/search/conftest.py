import hashlib
import itertools

import msgspec
import pytest

from magic_context.projects import Projects
from magic_context.search import engine
from magic_context.store.tables.sessions import CompartmentRow, MessageRow, SessionRow
from magic_context.transcript.message import Message, Part


class History:
    """Stored sessions, and searches of them. A plain string is a turn of the user or the assistant, alternately."""

    def __init__(self, daemon, directory):
        self.daemon, self.directory, self._keys = daemon, directory, itertools.count()

    async def add(self, *messages, time=1_700_000_000, directory=None, inherited=0):
        project = await self.daemon.get(Projects).at(str(directory or self.directory))

        def write():
            key, chain = f"key-{next(self._keys)}", ""
            session = SessionRow.create(
                host="pi", key=key, project=project.id, directory=project.root, created=time, updated=time
            )
            for at, message in enumerate(messages):
                if isinstance(message, str):
                    message = Message(("user", "assistant")[at % 2], (Part("text", message),))
                body = msgspec.json.encode(message).decode()
                chain = hashlib.sha256((chain + body).encode()).hexdigest()
                place = {"session": session, "ordinal": at + 1, "parent": at, "chain": chain, "last_tag": 0}
                MessageRow.create(**place, role=message.role, time=time, inherited=at < inherited, body=body)
            return session.id

        session = await self.daemon.store.write(write)
        self.daemon.changed("messages")
        return session

    async def summarise(self, session, start, end, title, summary):
        values = {"session": session, "start": start, "end": end, "title": title, "summary": summary, "created": 0}
        await self.daemon.store.write(lambda: CompartmentRow.create(**values))

    async def delete(self, session):
        await self.daemon.store.write(SessionRow.delete_by_id, session)

    async def search(self, query, directory=None, **options):
        project = await self.daemon.get(Projects).at(str(directory or self.directory))
        return await engine.search(self.daemon, project, query, **options)

    async def hits(self, query, **options):
        return (await self.search(query, **options)).hits

    async def texts(self, query, **options):
        return [hit.text for hit in await self.hits(query, **options)]


@pytest.fixture
def history(daemon, project):
    return History(daemon, project)


@pytest.fixture
def configure():
    from magic_context import paths

    def configure(**settings):
        paths.config_file().parent.mkdir(parents=True, exist_ok=True)
        paths.config_file().write_bytes(msgspec.json.encode(settings))

    return configure
