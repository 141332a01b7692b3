from magic_context.dashboard import charts
from magic_context.dashboard.visit import Visit, page
from magic_context.transcript.message import Json


@page("/dreamer", "dreamer.html")
async def dreamer(visit: Visit) -> Json:
    status: Json = await visit.call("dream.status")
    spending = status["spending"]
    return status | {
        "runs": await visit.call("dream.runs", project=visit.project_id, **visit.paging()),
        "spent": charts.shares({"spent": spending["spent"]}, spending["cap"]),
    }


@page("/dreamer/runs/{id}", "run.html")
async def run(visit: Visit) -> Json:
    found = await visit.call("dream.show", run=visit.number("id"))
    visit.follow(found["project"])
    return {"run": found}
