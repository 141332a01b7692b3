"""The hosts with models from their own catalogues, which they treat differently from a plain custom model.

Only a provider's address and key are replaced. The model behind it is still the scripted one.
"""

import json

from tests.conformance.support import Output, on_hosts
from tests.rig.sandbox import write

GIST = "All is quiet."


def summarised(host, **arguments):
    """The agent's request and our side call, for a command whose output is to be summarised."""
    log, host.model.side = Output(host, "log"), GIST
    log.call["input"] |= {"summarize": True, **arguments}
    before, after = host.turn("Look at the log.", log.call)
    assert GIST in after.last_result
    return before, host.model.side_requests[-1]


def sent(request):
    return request.body.get("original", request.body)


def shell_tool(request):
    """The definition as it was sent, wherever the wire puts it."""
    lists = [sent(request).get("tools", ()), *(item.get("tools", ()) for item in sent(request).get("input", ()))]
    tools = (tool.get("function", tool) for tools in lists for tool in tools)
    return next(tool for tool in tools if tool["name"].lower().endswith("bash"))


def redirect(host, file, providers, **more):
    """`providers` gives the end of each one's address."""
    listed = json.loads((host.agent_dir / file).read_text())["providers"]
    listed |= {name: {"baseUrl": host.model.url + end, "apiKey": "fake-key"} for name, end in providers.items()}
    for name, fields in more.items():
        listed[name] |= fields
    write(host.agent_dir / file, {"providers": listed})


@on_hosts(only=("pi",))
def test_pi(host, model):
    providers = {"anthropic": "", "openai": "/v1", "opencode-go": "/v1", "github-copilot": "/v1"}
    redirect(host, "models.json", providers, anthropic={"apiKey": "sk-ant-oat01-fake"})
    model.system_messages = True
    host.start()

    def use(provider, name, **arguments):
        host.rpc("new_session")
        host.rpc("set_model", provider=provider, modelId=name)
        return summarised(host, **arguments)

    own, side = use("anthropic", "claude-opus-5-5")
    tool = shell_tool(own)
    assert (tool["name"], tool["strict"]) == ("Bash", True)
    assert "summarize" in tool["input_schema"]["properties"]
    assert side.body["system"][0]["text"] == own.body["system"][0]["text"]
    assert side.body["max_tokens"] == 8000
    assert '"high"' not in json.dumps(side.body)

    model.reasoning.regime = None
    for provider, name in (("openai", "gpt-5.2"), ("openai", "gpt-5.6-sol"), ("github-copilot", "gpt-5.3-codex")):
        own, side = use(provider, name, timeout=None, reasoning=None)
        schema = shell_tool(own)["parameters"]
        assert "summarize" in schema["properties"]
        assert not shell_tool(own)["strict"] or schema["required"] == list(schema["properties"])
        assert sent(side)["reasoning"]["effort"] in ("none", "low")
    assert (own.headers["x-initiator"], side.headers["x-initiator"]) == ("user", "agent")

    own, side = use("opencode-go", "glm-5.3")
    assert "x-opencode-session" in own.headers
    assert own.headers.keys() - side.headers.keys() <= {"x-stainless-timeout"}


@on_hosts(only=("omp",))
def test_omp(host, model, sandbox):
    # These providers stay switched off, or OMP would ask them for their models. A side call can name them all the same.
    redirect(host, "models.yml", {"opencode-go": "/v1", "github-copilot": "/v1"}, mock={"auth": "oauth"})
    host.start()

    def use(name):
        sandbox.configure(historian={"model": name})
        host.command("/ctx-status")
        return summarised(host)

    own, side = use("opencode-go/glm-5.3")
    assert shell_tool(own)["name"] == "_bash"
    assert "summarize" in shell_tool(own)["input_schema"]["properties"]
    assert side.model == "glm-5.3"
    assert side.headers["x-opencode-session"]

    _, side = use("github-copilot/gpt-5-mini")
    assert side.headers["x-initiator"] == "agent"
    assert sent(side)["reasoning"]["effort"] in ("none", "minimal", "low")
    assert sent(side)["max_output_tokens"] == 8000


@on_hosts(only=("opencode1", "opencode2"))
def test_opencode(host, model):
    options = {"baseURL": model.url + "/v1", "apiKey": "fake-key"}
    host.configure("enabled_providers", value=["openai"])
    host.configure("provider", value={"openai": {"options": options}})
    host.configure("model", value="openai/gpt-5.2")
    host.provider_id, host.model_id, model.reasoning.regime = "openai", "gpt-5.2", None
    host.start()
    own, side = summarised(host)
    assert (own.model, side.model) == ("gpt-5.2", "gpt-5.2")
    assert sent(side).get("max_output_tokens") == (8000 if "max_output_tokens" in sent(own) else None)
    assert sent(side)["reasoning"]["effort"] == "none"
    assert own.headers.keys() <= side.headers.keys()
