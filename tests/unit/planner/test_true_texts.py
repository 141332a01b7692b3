"""A file's text that may be wrong is never shown without a warning."""

import pytest

from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild
from magic_context.planner.situation import Cause
from tests.unit.planner.support import Talk, bash, edit, prose, read, tag, write

OLD, NEW = prose(1000, "old"), prose(1000, "new")
LINES = OLD.splitlines()
PATCH = f"*** Begin Patch\n*** Update File: a.py\n@@\n-{LINES[5]}\n+patched\n*** End Patch"


def known(talk, path="a.py"):
    return talk.timeline.files.by_path[path].text()


def trusted(talk, path="a.py"):
    return [span.text for span in known(talk, path).spans if not span.doubt]


def after(*calls, **options):
    talk = Talk()
    talk.reply(read("a.py", OLD))
    talk.reply(*calls, **options)
    return talk


def test_a_here_document_that_failed_or_was_refused_may_not_have_been_written():
    assert trusted(after(bash("cat > a.py <<'EOF'\nx = 1\nEOF", "The user refused."), error=True)) == []


@pytest.mark.parametrize("then", ["sed -i s/1/2/ a.py", "black a.py", "echo y >> a.py"])
def test_a_command_may_change_the_here_document_that_it_wrote(then):
    assert trusted(after(bash(f"cat > a.py <<'EOF'\nx = 1\nEOF\n{then}"))) == []


def test_a_here_document_hides_no_change_to_a_file_whose_name_ends_alike():
    assert trusted(after(bash("cat > data.py <<'EOF'\nx = 1\nEOF\nsed -i s/1/2/ a.py"))) == []


def test_a_here_document_is_written_in_the_folder_of_its_own_command():
    talk = after(bash("mkdir new && cd new && cat > a.py <<'EOF'\nx = 1\nEOF"))
    assert trusted(talk, "new/a.py") == ["x = 1"]
    assert "x = 1" not in trusted(talk)


@pytest.mark.parametrize(
    "command",
    ["ssh box \"cat > a.py <<'EOF'\nx = 1\nEOF\n\"", "tee run.sh <<'END'\ncat > a.py <<'EOF'\nx = 1\nEOF\nEND"],
)
def test_a_here_document_within_other_text_writes_nothing(command):
    assert trusted(after(bash(command))) == [OLD]


def test_a_patch_may_have_been_applied_although_its_command_failed():
    assert trusted(after(bash(f"apply_patch <<'EOF' && pytest\n{PATCH}\nEOF", "1 failed"), error=True)) == []


def test_the_rest_of_a_command_that_patches_counts_too():
    assert trusted(after(bash(f"apply_patch <<'EOF'\n{PATCH}\nEOF\nblack a.py"))) == []


def test_a_patch_is_applied_in_the_folder_of_its_command():
    talk = after(bash(f"cd copy && apply_patch <<'EOF'\n{PATCH}\nEOF"))
    assert trusted(talk, "copy/a.py") == ["patched"]


def test_each_patch_of_a_command_counts():
    first = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b.py\n+x\n*** End Patch\nEOF"
    assert trusted(after(bash(f"{first}\napply_patch <<'EOF'\n{PATCH}\nEOF"))) == [OLD.replace(LINES[5], "patched")]


def test_a_patch_that_moves_a_file_changes_the_one_that_it_replaces():
    move = "*** Begin Patch\n*** Update File: b.py\n*** Move to: a.py\n@@\n-x\n+y\n*** End Patch"
    talk = Talk()
    talk.reply(read("a.py", OLD), read("b.py", "x"))
    talk.reply(("patch", {"input": move}, "Done."))
    assert trusted(talk) == trusted(talk, "b.py") == []


@pytest.mark.parametrize("line", ["page\fbreak", "line\u2028separator", "*** End Patch"])
def test_a_file_that_a_patch_adds_is_known_exactly(line):
    patch = f"*** Begin Patch\n*** Add File: a.py\n+{line}\n+last\n*** End Patch"
    assert trusted(after(("patch", {"input": patch}, "Done."))) == [f"{line}\nlast"]


@pytest.mark.parametrize("complaint", ["cat: a.py: Permission denied", "cat: a.py: Is a directory"])
def test_a_programs_complaint_is_not_the_file(complaint):
    assert complaint not in trusted(after(bash("cat a.py", complaint)))


def test_a_part_that_differs_casts_doubt_on_parts_that_it_does_not_touch():
    talk, first = Talk(), "\n".join(LINES[:20])
    talk.reply(read("a.py", first, limit=20), read("a.py", "\n".join(LINES[60:]), offset=61))
    talk.reply(read("a.py", changed := first.replace("line 9", "row 9"), limit=20))
    assert trusted(talk) == [changed]


def test_a_file_that_has_grown_is_no_longer_known_whole():
    assert not known(after(read("a.py", f"{OLD}\nmore", limit=101))).whole
    assert known(after(read("a.py", "\n".join(LINES[:50]), limit=50))).whole


@pytest.mark.parametrize("offset", ["61", 61.5, [61]])
def test_an_offset_that_is_no_whole_number_does_not_mean_the_first_line(offset):
    talk = Talk()
    talk.reply(read("a.py", "\n".join(LINES[60:]), offset=offset))
    assert known(talk).spans[0].start == 0


@pytest.mark.parametrize("cause", [Cause.DROP, None])
@pytest.mark.parametrize("changed_by", ["an edit", "something else"])
def test_dropping_the_latest_read_does_not_make_an_older_one_current(cause, changed_by):
    talk = Talk()
    first = talk.reply(read("a.py", OLD))
    if changed_by == "an edit":
        talk.reply(edit("a.py", LINES[5], "changed"))
    latest = talk.reply(read("a.py", OLD.replace(LINES[5], "changed")))
    talk.push_back()
    talk.rebuild(after=first)
    talk.summarise(latest)
    talk.drop(latest, cause)
    for text in (talk.text if cause else "", talk.flush()):
        assert LINES[5] not in text or "may be out of date" in text


def test_dropping_a_second_copy_leaves_the_first_as_it_is():
    talk = Talk()
    first, second = talk.reply(read("a.py", OLD)), talk.reply(read("a.py", OLD))
    talk.drop(second)
    talk.push_back()
    assert f"§{tag(first)}§ {OLD}" in talk.flush()


def test_dropping_a_second_copy_leaves_our_own_text_of_the_file():
    talk = Talk()
    talk.reply(read("a.py", OLD))
    talk.reply(edit("a.py", LINES[5], "changed"))
    talk.push_back()
    talk.flush()
    talk.drop(talk.reply(read("a.py", changed := OLD.replace(LINES[5], "changed"))))
    assert talk.flush().count(changed) == 1


def test_dropping_a_part_that_differs_casts_doubt_on_the_text_that_stays():
    talk = Talk()
    talk.reply(read("a.py", OLD))
    talk.drop(talk.reply(read("a.py", "\n".join(LINES[:20]).replace("line 9", "row 9"), limit=20)))
    talk.push_back()
    assert f"may be out of date: the file was later found to differ …]\n{OLD}" in talk.flush()


def test_an_old_text_leaves_with_the_read_that_replaced_it_however_far_back_it_stands():
    talk = Talk()
    first = talk.reply(read("a.py", OLD))
    talk.reply(read("a.py", NEW))
    talk.drop(talk.timeline.steps[-1], cause=None)
    with pytest.raises(NeedsFullRebuild):
        talk.rebuild(after=first)


def test_a_file_is_shown_under_its_own_tag_and_not_that_of_a_command():
    talk = Talk()
    own = talk.reply(read("a.py", OLD))
    talk.reply(bash("git stash"))
    talk.push_back()
    assert f'tag="§{tag(own)}§"' in talk.flush()
    talk.move_on()
    assert OLD not in talk.flush()
    talk.say("Back to a.py.")
    talk.ask()
    assert f'tag="§{tag(own)}§"' in talk.text


def test_an_undone_call_leaves_nothing_behind():
    talk = Talk()
    start = talk.reply(read("/app/src/a.py", OLD))
    talk.reply(write("/app/src/a.py", NEW), read("/app/lib/a.py", NEW), read("src/a.py", NEW))
    talk.tree.move_to(start.end)
    assert trusted(talk, "/app/src/a.py") == [OLD]
    assert [file.path for file in talk.timeline.files.by_name["a.py"]] == ["/app/src/a.py"]
