from tests.conftest import Caller

OURS, THEIRS = "git@git.example:us/app.git", "https://git.example/client/app"


async def enter(daemon, folder):
    host = Caller(daemon)
    await host.call("initialize", host="pi", directory=str(folder))
    return host


async def work(daemon, folder, word):
    """A session that speaks of the word, and saves a memory of it."""
    host = await enter(daemon, folder)
    await host.call("session.record", session=word, messages=[{"role": "user", "content": f"Said {word} here."}])
    arguments = {"action": "write", "category": "NAMING", "content": f"Kept {word} here."}
    await host.call("tool.call", name="ctx_memory", arguments=arguments, session=word)


async def known(daemon, folder):
    """What a search from the folder finds, such as "Said apple"."""
    query = {"query": "here", "directory": str(folder), "limit": 50, "sources": ["message", "memory", "note"]}
    hits = (await Caller(daemon).call("search.query", **query))["hits"]
    return sorted(hit["text"].partition(" here.")[0] for hit in hits)


def all_of(*words):
    return sorted(f"{verb} {word}" for word in words for verb in ("Kept", "Said"))
