"""Decides what the model sees on the next request. It takes values and returns values: no clock, store or socket.

The view
    We never store a rewritten transcript. A view says how the host's messages are changed: which old steps history
    stands for, which of them stay anyway, and which results are replaced by a stand-in. The model reads:

        system prompt and tools | briefing | history, among older steps that are still needed | newer steps

Rent against price
    Providers cache the start of a prompt, so adding to its end is cheap, and changing its middle means paying to write
    all that follows again. A change in the middle is a rebuild, and the place up to which nothing changes is its
    boundary. Tokens that the agent no longer needs are reclaimable. Carrying them costs the cache-read price on every
    request: that is their rent. We rebuild once the rent paid after some boundary reaches the price of rewriting from
    there. This needs no forecast, and costs at most about twice what hindsight would.

    Price decides only when to rebuild. What may go is decided by keep/, which knows nothing of the cache.

One request (plan.py)
    measure   lay the view out, find what must stay, and add this request's rent
    choose    a rebuild that is required, or one that pays, or none
    apply     make the new view
    fit       if it is near the window, shrink it whatever that costs
    account   add any notice, place cache marks, and ask for a summary if one is due

What always holds
    - Between rebuilds, each request extends the last one byte for byte.
    - A rebuild changes nothing at or before its boundary.
    - A call and its result stay or leave together, and nothing that the model wrote is ever altered.
    - Every stand-in leads back to its original.

Sizes are in our own tokens; `Terms.scale` turns them into the provider's. Every chosen number is in tuning.py.
"""
