"""The projects, what is known of models, the settings and the log."""

from datetime import datetime

from magic_context.config import keys
from magic_context.dashboard.visit import Visit, page
from magic_context.transcript.message import Json


@page("/projects", "projects.html")
async def projects(visit: Visit) -> Json:
    return {}


@page("/models", "models.html")
async def models(visit: Visit) -> Json:
    status = await visit.call("status")
    return {"lessons": status["lessons"], "failures": status["failures"]}


@page("/config", "config.html")
async def config(visit: Visit) -> Json:
    found: Json = await visit.call("config.get", directory=visit.project["root"] if visit.project else "")
    query, groups = visit.text("q").casefold(), dict[str, list[Json]](general=[])
    for setting in found["settings"]:
        # A model has many keys, and one that is not set is added with the form for that.
        wanted = setting["source"] != "default" or not (visit.text("changed") or setting["key"].startswith("models."))
        if wanted and query in f"{setting['key']} {setting['description']}".casefold():
            section, dot, _ = setting["key"].partition(".")
            groups.setdefault(section if dot else "general", []).append(setting)
    of_a_model = (key for key in keys.every().values() if key.name[:-1] == ("models", keys.ANY))
    model_keys = {key.name[-1]: f"{key.name[-1]}: {key.description}" for key in of_a_model}
    hosts = (await visit.call("status"))["hosts"]
    return found | {
        "groups": {name: settings for name, settings in groups.items() if settings},
        "model_keys": model_keys if query in f"models.*. {model_keys}".casefold() else {},
        "pending": {key for host in hosts for key in host["restart_pending"]},
    }


@page("/logs", "logs.html")
async def logs(visit: Visit) -> Json:
    wanted = {"session": visit.number("session") or None, "level": visit.text("level", "INFO")}
    events, failure = await visit.call("log.read", query=visit.text("q"), **wanted), None
    if visit.number("request"):  # the line that tells how it failed is the first such line after it was made
        made = await visit.call("ledger.requests", id=wanted["session"], offset=visit.number("request") - 1, limit=1)
        since = [f"{datetime.fromtimestamp(request['time']):%Y-%m-%d %H:%M:%S}" for request in made]
        later = (event for event in reversed(events) if since and event["time"] >= since[0])
        failure = next((event for event in later if event["text"].startswith("request failed")), None)
    return {"events": events, "failure": failure}
