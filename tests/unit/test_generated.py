import jsonschema

from magic_context.config import jsonc, reference
from tests import generate


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generate.files().items() if not path.exists() or path.read_text() != text]
    assert not stale, "run `python -m tests.generate`"


def test_the_schema_accepts_the_example_and_no_typo():
    validator = jsonschema.Draft202012Validator(jsonc.parse(reference.schema()))
    validator.validate(jsonc.parse(reference.example().replace('// "', '"').replace("// },", "},")))
    assert not validator.is_valid({"memory": {"enable": True}})
    assert not validator.is_valid({"execute_threshold_percentage": 99})
