async def test_dollars_say_which_sessions_they_cover(run, connect):
    host = await connect(host="pi")
    hello = [{"role": "user", "content": "Hello.", "timestamp": 1}]
    for name, prices in (("priced", {"input": 50, "cache_read": 5, "output": 250}), ("unpriced", None)):
        facts = {"model": {"id": name, "prices": prices}, "fixed": "You write code. " * 1000}
        await host.call("session.prepare", session=name, messages=hello, **facts)
    shown = " ".join((await run("status")).split())
    assert "% more than with the hosts alone ($0." in shown
    assert "more in the 1 of 2 sessions with prices) Whole bill about" in shown
