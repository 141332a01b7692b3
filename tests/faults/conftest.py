from tests.conformance.conftest import sandbox  # noqa: F401
