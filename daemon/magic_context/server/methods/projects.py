"""Seeing which folders are one project, and overruling that."""

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.projects import Project, Projects, Where, resolve
from magic_context.rpc.table import NoParams, method
from magic_context.sessions import browse
from magic_context.transcript.message import Json


class Join(Where, kw_only=True):
    other: Where


class Split(msgspec.Struct):
    directory: str


class Find(Split):
    create: bool = False


@method("project.list")
async def list_projects(daemon: Daemon, client: Client, params: NoParams) -> list[Json]:
    """Each project's `id`, `root`, `folders`, counts of `sessions` and `memories`, and `updated`, latest first."""
    return await daemon.store.read(browse.projects)


@method("project.find")
async def find(daemon: Daemon, client: Client, params: Find) -> Project | None:
    """The `id` and `root` of the project around a folder, or null. With `create`, the folder becomes one."""
    if params.create:
        return await resolve(daemon, client, Where(directory=params.directory))
    return None if daemon.config.excludes(params.directory) else await daemon.get(Projects).find(params.directory)


@method("project.join")
async def join(daemon: Daemon, client: Client, params: Join) -> Project:
    """Move all of the `other` project, with its folders, into this one. Answers the `id` and `root` of the whole."""
    other, project = await resolve(daemon, client, params.other), await resolve(daemon, client, params)
    await daemon.get(Projects).join(project, other)
    return project


@method("project.split")
async def split(daemon: Daemon, client: Client, params: Split) -> Json:
    """Give a folder a project of its own. Answers its `id`, its `root`, and how many items were `copied` to it."""
    await resolve(daemon, client, Where(directory=params.directory))
    project, copied = await daemon.get(Projects).split(params.directory)
    return {"id": project.id, "root": project.root, "copied": copied}
