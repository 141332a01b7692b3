"""The settings and the log."""

from magic_context.dashboard.visit import Visit, page
from magic_context.transcript.message import Json


@page("/config", "config.html")
async def config(visit: Visit) -> Json:
    await visit.choose_project()
    found: Json = await visit.call("config.get", directory=visit.project["root"] if visit.project else "")
    query, groups = visit.text("q").casefold(), dict[str, list[Json]](general=[])
    for setting in found["settings"]:
        wanted = setting["source"] != "default" or not visit.text("changed")
        if wanted and query in f"{setting['key']} {setting['description']}".casefold():
            section, dot, _ = setting["key"].partition(".")
            groups.setdefault(section if dot else "general", []).append(setting)
    hosts = (await visit.call("status"))["hosts"]
    return found | {
        "groups": {name: settings for name, settings in groups.items() if settings},
        "pending": {key for host in hosts for key in host["restart_pending"]},
    }


@page("/logs", "logs.html")
async def logs(visit: Visit) -> Json:
    wanted = {"session": visit.number("session") or None, "level": visit.text("level", "INFO")}
    return {"events": await visit.call("log.read", query=visit.text("q"), **wanted)}
