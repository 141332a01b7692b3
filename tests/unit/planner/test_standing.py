"""What the agent must obey or is in the middle of stays, however old it is."""

from magic_context.planner.keep.limits import limits
from magic_context.planner.keep.standing import instructions, standing
from magic_context.planner.situation import Intent
from magic_context.planner.tuning import SQUEEZES
from magic_context.transcript.message import Part
from tests.unit.planner.support import IMAGE, Talk, bash, molt, prose, read, tag

RULES = "<rules>Never edit generated files.</rules>"


def held(talk, room=1000):
    return [said.text for _, said in instructions(talk.state, room)]


def stays(talk, squeeze=SQUEEZES[0]):
    return standing(talk.state, limits(talk.situation, squeeze))


def test_an_instruction_needs_room_but_a_revocation_does_not():
    talk = Talk()
    talk.tell("MODE ON")
    assert (held(talk), held(talk, room=0)) == (["MODE ON"], [])
    talk.tell("MODE OFF")
    assert held(talk, room=0) == ["MODE OFF"]


def test_a_revocation_leaves_once_there_is_nothing_to_revoke():
    talk = Talk()
    talk.tell("MODE OFF")
    assert held(talk) == []


def test_an_instruction_for_one_turn_ends_with_it():
    talk = Talk()
    talk.tell("THIS TURN, be brief.")
    talk.reply(text="Done.")
    assert held(talk)
    talk.say("Next.")
    assert held(talk) == []


def test_instructions_within_a_result_stay_and_the_rest_of_it_goes():
    talk, text = Talk(), prose(500)
    talk.reply(read("a.py", f"{text}\n\n{RULES}"))
    assert talk.timeline.files.by_path["a.py"].text().spans[0].text == text
    talk.move_on()
    assert (RULES in talk.flush(), text in talk.text) == (True, False)


def test_the_last_three_answers_stay_with_their_prompts():
    talk = Talk()
    exchanges = [{talk.reply(text="Done.").ordinal, talk.say("Next.").ordinal} for _ in range(4)]
    assert stays(talk).steps == set().union(*exchanges[1:])


def test_the_latest_prompt_stays_without_an_answer_that_is_too_long():
    talk = Talk()
    talk.reply(text=prose(8000))
    prompt = talk.say("Next.")
    assert stays(talk).steps == {prompt.ordinal}


def test_pins_and_a_molts_calls_give_way_to_the_last_squeeze_but_its_handoff_does_not():
    talk = Talk()
    call = talk.reply(bash("ls"))
    handoff, pinned = molt(talk, keep=[call]), talk.reply(bash("pwd"))
    talk.ask(Intent(pin=(tag(pinned),)))
    assert stays(talk).parts == {tag(call), tag(handoff), tag(pinned)}
    assert stays(talk, SQUEEZES[-1]).parts == {tag(handoff)}


def test_a_very_old_prompt_is_quoted_unless_a_quote_would_lose_something():
    for more, is_quoted in [
        ((), True),
        ((Part("text", prose(10_000)),), False),
        ((Part("media", media=(IMAGE,)),), False),
        ((Part("context", "MODE ON"),), False),
    ]:
        talk = Talk()
        prompt = talk.say("Mend the parser.", *more)
        talk.move_on(100)
        assert "Mend the parser." in talk.flush()
        assert talk.shows(prompt) != is_quoted


def test_a_very_old_handoff_is_quoted_however_long_it_is():
    talk, text = Talk(), prose(10_000)
    handoff = molt(talk, handoff=text)
    assert "Your handoff is in the context call below." in talk.text
    talk.move_on(100)
    assert f"Your handoff:\n{text}" in talk.flush()
    assert not talk.shows(handoff)


def test_a_molt_keeps_instructions_the_last_messages_and_the_calls_that_it_names():
    talk, text = Talk(), prose(500)
    folded, mode, hidden = (
        talk.reply(bash("ls")),
        talk.tell("MODE ON"),
        talk.reply(bash("make", text), read("a", RULES)),
    )
    talk.move_on()
    assert text not in talk.flush()
    shed, last = talk.reply(bash("date")), talk.reply(bash("pwd"))
    molt(talk, keep_last=2, keep=[folded, hidden])
    assert [talk.shows(step) for step in (folded, mode, shed, last)] == [True, True, False, True]
    assert text in talk.text


def test_a_pause_keeps_the_older_steps_that_are_in_view():
    talk = Talk()
    talk.work(1)
    step = talk.reply(read("a.py", prose(500)))
    talk.push_back()
    talk.flush()
    talk.move_on()
    talk.set(name="mock/other")
    talk.ask(Intent(pause=True))
    assert talk.shows(step)
    assert prose(500) in talk.text
