from tests.conformance.conftest import host, model, sandbox  # noqa: F401
