import sys


def main() -> None:
    # Every host start waits for `connect`, so it does not pay for the command line's imports.
    if sys.argv[1:] == ["connect"]:
        from magic_context.rpc.relay import relay

        relay()
    else:
        from magic_context.cli.main import cli

        cli(prog_name="magic-context")


if __name__ == "__main__":
    main()
