"""Workspaces. Every method answers with the list of them all."""

from collections.abc import Callable

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.memory import changes, workspaces
from magic_context.projects import Where, resolve
from magic_context.rpc.table import NoParams, method
from magic_context.transcript.message import Json


class Named(msgspec.Struct):
    name: str


class Sharing(Named):
    categories: tuple[str, ...] = workspaces.DEFAULT_CATEGORIES


class New(Sharing):
    directories: tuple[str, ...] = ()


class Member(Where):
    name: str


async def _after(daemon: Daemon, change: Callable[[], None]) -> list[Json]:
    await changes.commit(daemon, change)
    return await daemon.store.read(workspaces.describe)


@method("workspace.list")
async def list_workspaces(daemon: Daemon, client: Client, params: NoParams) -> list[Json]:
    """Each workspace's `name`, shared `categories` and `projects`."""
    return await daemon.store.read(workspaces.describe)


@method("workspace.create")
async def create_workspace(daemon: Daemon, client: Client, params: New) -> list[Json]:
    """Make a workspace, with the projects at `directories` in it."""
    projects = [await resolve(daemon, client, Where(directory=directory)) for directory in params.directories]

    def create() -> None:
        workspaces.create(params.name, params.categories)
        for project in projects:
            workspaces.join(params.name, project.id)

    return await _after(daemon, create)


@method("workspace.share")
async def share_categories(daemon: Daemon, client: Client, params: Sharing) -> list[Json]:
    """Set the categories that its projects may read of each other."""
    return await _after(daemon, lambda: workspaces.share(params.name, params.categories))


@method("workspace.add")
async def add_member(daemon: Daemon, client: Client, params: Member) -> list[Json]:
    """Put a project into a workspace. A project has at most one."""
    project = await resolve(daemon, client, params)
    return await _after(daemon, lambda: workspaces.join(params.name, project.id))


@method("workspace.remove")
async def remove_member(daemon: Daemon, client: Client, params: Member) -> list[Json]:
    """Take a project out of a workspace."""
    project = await resolve(daemon, client, params)
    return await _after(daemon, lambda: workspaces.leave(params.name, project.id))


@method("workspace.delete")
async def delete_workspace(daemon: Daemon, client: Client, params: Named) -> list[Json]:
    """End the sharing. No memory is deleted."""
    return await _after(daemon, lambda: workspaces.delete(params.name))
