import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context import textfile
from magic_context.errors import UserError
from magic_context.memory.team import form
from magic_context.projects import Project
from tests.unit.memory.support import TOKEN

PROJECT = Project("dir:/shop", "/shop")
CLEAN = "---\nstatus: active\ncategory: NAMING\nauthor: No\ndate: 2026-01-31\n---\n\nCafé tables are plural.\n"


def read(text):
    return form.read(textfile.decode(text if isinstance(text, bytes) else text.encode(), "file"), PROJECT)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "\ufeff\n" + CLEAN.replace("\n", "  \n").rstrip(),
        CLEAN.replace(": ", ":\t").replace("NAMING", "'naming'  # why not"),
        CLEAN.replace("category: ", "Category:\u00a0").replace("status: active\n", ""),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert vars(read(text)) == vars(read(CLEAN)) and read(text).author == "No"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("category", "catagory", "Line 3: there is no field 'catagory'"),
        ("NAMING", "NAMES", "no category 'NAMES'"),
        ("NAMING", "NAMING\ncategory: CONSTRAINTS", "Line 4: category has more than one value"),
        ("author: No", "author: @no", "Line 4 is not"),
        ("active", "gone", "active or archived"),
        ("2026-01-31", "01/02/2026", "year-month-day"),
        ("31\n---", "31", "a line of ---"),
        ("Café tables are plural.", "", "text is empty"),
        ("plural", TOKEN, "credential"),
        ("author", "scope: global\nauthor", "global or private"),
        ("author", "subject: api\nauthor", "Add the predicate"),
    ],
)
def test_a_mistake_is_named(old, new, said):
    with pytest.raises(UserError, match=said) as error:
        read(CLEAN.replace(old, new))
    assert TOKEN not in str(error.value)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text("ab -:#\n'\"é\u00a0", min_size=1).map(str.strip).filter(bool), st.sampled_from(["no", "1.10", "a: #b"]))
def test_what_is_written_reads_back(content, value):
    memory = form.Shared(content, "", 7, "api", False, value, "is", value, True, value, 1_750_000_000.5)
    assert vars(read(form.write(memory, "name.md"))) == vars(memory)
