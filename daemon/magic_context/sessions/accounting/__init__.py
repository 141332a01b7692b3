"""What each request costs, and its baseline: what the host alone would have paid for it.

Only our own prompt is ever reported, so the baseline is worked out from it. We keep the gap between the two prompts.
It narrows by whatever only we add to a request: our tools, memory, calls of our tools, and text that the agent fetches
again. At a rebuild it widens by as much as the reported size falls. The host is given the same luck with the cache as
we had, except that it does not pay for our rebuilds. So a session that hides nothing cannot show a saving.

Nothing here touches the store or a clock, and `replay` uses it as a live session does. Start at `account.py`.
"""
