from tests.conformance.conftest import host, model  # noqa: F401
