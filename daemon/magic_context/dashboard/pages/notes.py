from magic_context.dashboard.visit import Visit, page
from magic_context.transcript.message import Json

SWITCH = "smart_notes.enabled"


@page("/notes", "notes.html")
async def notes(visit: Visit) -> Json:
    project = visit.project_id
    settings = {setting["key"]: setting["value"] for setting in (await visit.call("config.get"))["settings"]}
    values = {
        "enabled": settings[SWITCH],
        "dreamer_off": settings["dreamer.disable"],
        "waiting": [host for host in (await visit.call("status"))["hosts"] if SWITCH in host["restart_pending"]],
    }
    if project:
        values |= await visit.call("note.list", project=project, status=visit.text("status", "open"), **visit.paging())
        values["checks"] = {check["note"]: check for check in await visit.call("dream.checks", project=project)}
    return values
