from pathlib import Path

import click


@click.command()
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The project's folder. Default: the working directory.",
)
def command(project: Path) -> None:
    """Serve memory and search to an MCP client on stdin and stdout."""
    import asyncio

    from magic_context.rpc.mcp_stdio import serve

    asyncio.run(serve(str(project)))
