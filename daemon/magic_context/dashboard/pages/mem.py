"""Memories and facts, and beside them primers, sharing, workspaces and where the work stopped."""

from magic_context.dashboard.pages.sessions import handoff
from magic_context.dashboard.visit import PAGE_SIZE, Visit, page, whole
from magic_context.memory.workspaces import DEFAULT_CATEGORIES
from magic_context.transcript.message import Json


@page("/mem", "mem.html")
async def listing(visit: Visit) -> Json:
    if not (project := visit.project_id):
        return {}
    status, category = visit.text("status", "active"), visit.text("category") or None
    found: Json = await visit.call(
        "memory.list",
        project=project,
        query=visit.text("q"),
        status=None if status == "any" else status,
        category="" if category == "none" else category,
        order=visit.text("order", "newest"),
        **{name: visit.text(name) or None for name in ("kind", "origin")},
        author=visit.text("author") or None,
        **visit.paging(),
    )
    return found


@page(r"/mem/{id:\d+}", "memory.html")
async def one(visit: Visit) -> Json:
    project = visit.project_id
    return {"memory": await visit.call("memory.get", project=project, id=visit.number("id"))} if project else {}


@page("/mem/merge", "merge.html")
async def merge(visit: Visit) -> Json:
    project = visit.project_id
    ids = dict.fromkeys(whole(text, "id") for text in visit.request.query.getall("ids", [])[:PAGE_SIZE])
    return {"memories": [await visit.call("memory.get", project=project, id=number) for number in ids]}


@page("/mem/conflicts", "conflicts.html")
async def conflicts(visit: Visit) -> Json:
    project = visit.project_id
    return await visit.call("memory.conflicts", project=project) if project else {}


@page("/mem/primers", "primers.html")
async def primers(visit: Visit) -> Json:
    project = visit.project_id
    return await visit.call("primer.list", project=project, **visit.paging()) if project else {}


@page("/mem/team", "team.html")
async def team(visit: Visit) -> Json:
    if not (project := visit.project_id):
        return {}
    state = await visit.call("sharing.state", project=project)
    wanted = visit.text("preview") and not state["shared"]  # it reads every memory
    preview = await visit.call("sharing.preview", project=project) if wanted else None
    return {"state": state, "preview": preview, "authors": await visit.call("sharing.authors", project=project)}


@page("/mem/work", "work.html")
async def latest_work(visit: Visit) -> Json:
    return await handoff(visit, project=visit.project_id)


@page("/mem/workspaces", "workspaces.html")
async def workspaces(visit: Visit) -> Json:
    found = await visit.call("workspace.list")
    taken = {project["id"] for workspace in found for project in workspace["projects"]}
    free = [project for project in visit.projects if project["id"] not in taken]
    return {"workspaces": found, "free": free, "usual": DEFAULT_CATEGORIES}
