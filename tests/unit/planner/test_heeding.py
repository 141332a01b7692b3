"""The user's words, and the questions that they answer, outlast every kind of rebuild."""

from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild
from magic_context.planner.situation import Cause, Intent
from tests.unit.planner.support import Talk, bash, edit, molt, prose, read, tag

QUESTION = "Shall I delete the old tables?"


def test_the_newest_prompts_are_quoted_when_older_history_has_used_up_the_room():
    talk, prompts, last_kept = Talk(window=40_000), [], None
    for _ in range(14):
        for _ in range(3):
            prompts.append(prose(300, f"prompt {len(prompts)}"))
            talk.say(prompts[-1])
            talk.work(1)
        talk.push_back()
        try:
            talk.rebuild(after=last_kept)
        except NeedsFullRebuild:
            talk.rebuild()
        last_kept = talk.timeline.steps[-1]
        assert all(prompt in talk.text for prompt in prompts[-12:])


def test_a_reply_in_view_keeps_its_question_when_the_answer_is_too_long_to_stay():
    talk = Talk()
    answer = talk.reply(text=f"{prose(8000)}\n{QUESTION}")
    talk.say("No.")
    talk.push_back()
    assert QUESTION in talk.flush()
    assert not talk.shows(answer)


def test_a_pinned_file_outlasts_a_molt():
    talk, text = Talk(), prose(1000)
    talk.reply(read("a.py", text))
    talk.ask(Intent(pin=("a.py",)))
    molt(talk)
    assert text in talk.text
    talk.move_on()
    assert text in talk.flush()


def test_a_pin_brings_back_a_file_that_the_agent_dropped():
    talk, text = Talk(), prose(1000)
    talk.drop(talk.reply(read("a.py", text)))
    talk.say("Go on.")
    talk.ask(Intent(pin=("a.py",)))
    assert text in talk.text
    talk.move_on()
    assert text in talk.flush()


def test_pinned_results_and_pinned_files_share_the_room():
    talk = Talk(window=40_000)
    pins = ["a.py", tag(talk.reply(bash("ls", prose(22_000, "listing"))))]
    talk.reply(read("a.py", prose(22_000)))
    talk.move_on()
    talk.flush()
    talk.say("Go on.")
    assert 22_000 < talk.ask(Intent(pin=tuple(pins))).size < 26_000


def test_a_dense_file_is_not_brought_back_beyond_the_window():
    talk = Talk(window=40_000)
    talk.reply(read("a.md", "\n".join(f"{number}龘靐齉爩麤" * 4 for number in range(1500))))
    talk.move_on()
    talk.flush()
    talk.say("Go on.")
    talk.ask(Intent(pin=("a.md",)))
    assert "龘" not in talk.text


def test_a_pause_keeps_what_was_brought_back_through_a_model_switch():
    talk, text = Talk(), prose(1000)
    talk.reply(read("a.py", text))
    talk.move_on()
    assert text not in talk.flush()
    talk.say("Back to a.py.")
    talk.ask(Intent(pause=True))
    assert text in talk.text
    talk.work(1)
    talk.set(name="mock/other")
    assert talk.ask().cause == Cause.MODEL_SWITCH
    assert talk.text.count(text) == 1


def test_the_agent_can_drop_a_files_text_during_a_pause():
    talk, text = Talk(), prose(1000)
    talk.reply(read("a.py", text))
    talk.reply(edit("a.py", text[:39]))
    talk.push_back()
    assert text[40:] in talk.flush()
    talk.work(1)
    talk.ask(Intent(pause=True), Intent(Cause.DROP, drop_files={"a.py": talk.timeline.head}))
    assert text[40:] not in talk.text


def test_a_file_in_hand_outlasts_a_look_at_it_that_we_do_not_understand():
    talk, text = Talk(), prose(1000)
    talk.reply(read("a.py", text))
    talk.reply(edit("a.py", text[:39]))
    talk.push_back()
    assert text[40:] in talk.flush()
    talk.reply(bash("cat a.py | wc -l", "100"))
    talk.push_back()
    assert text[40:] in talk.flush()


def test_clipping_spares_the_instructions_within_a_result():
    talk, rules = Talk(window=16_000), "<rules>Never edit generated files.</rules>"
    talk.reply(bash("ls", f"{prose(10_000)}\n{rules}\n{prose(10_000)}"))
    assert talk.ask().cause == Cause.PRESSURE
    assert rules in talk.text


def test_a_file_that_the_agent_read_again_and_dropped_does_not_come_back():
    talk, text = Talk(), prose(1000)
    talk.reply(read("a.py", text))
    talk.move_on()
    assert text not in talk.flush()
    talk.drop(talk.reply(read("a.py", text)))
    assert text not in talk.text
    talk.say("What about a.py?")
    assert text not in talk.flush()
