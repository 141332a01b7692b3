"""Where the work stopped: what a new session is told of the last one, and what a person reads of any.

`work` reads what a session did, `brief` words that for a model, and `pages` for people. `service` chooses the session.
No model is called.
"""
