import click

from magic_context.cli import lessons, screen
from magic_context.rpc import client, launch


@click.command()
@click.option("--forget", metavar="MODEL", help="Clear the lessons about this model: provider/id, or the id alone.")
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def command(forget: str | None, as_json: bool) -> None:
    """Show or clear what providers have taught us about models.

    A refusal can teach a limit on tokens, bytes or images, or how the model wants its reasoning.
    """
    method, params = ("models.forget", {"model": forget}) if forget else ("models.lessons", {})
    answer = client.call(method, params, timeout=launch.PATIENCE)
    if as_json:
        screen.print_json(answer)
    elif not forget:
        for line in [lessons.in_words(each) for each in answer["lessons"]] or ["Nothing has been learned."]:
            screen.say(line)
    elif answer["forgotten"]:
        screen.say(f"Forgot {screen.plural(answer['forgotten'], 'lesson')} about {forget}.", mark="ok")
    else:
        raise click.ClickException(f"Nothing has been learned about {forget}. `magic-context models` lists what has.")
