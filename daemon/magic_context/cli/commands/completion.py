import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
_ZSH_START = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }"  # a plain zsh has completion off


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes our commands in your shell.

    \b
    bash  add to ~/.bashrc:    eval "$(magic-context completion bash)"
    zsh   add to ~/.zshrc:     eval "$(magic-context completion zsh)"
    fish  add to config.fish:  magic-context completion fish | source
    """
    script = _SHELLS[shell](context.find_root().command, {}, "magic-context", "_MAGIC_CONTEXT_COMPLETE").source()
    if shell == "zsh":  # its first line must stay first, for those who save it as a file
        script = script.replace("\n", f"\n{_ZSH_START}\n", 1)
    click.echo(script)
