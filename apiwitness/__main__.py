"""The `apiwitness` command."""

import sys


def main(arguments: list[str] | None = None) -> None:
    """Carry out a command line, by default this process's, and exit."""
    from .cli.quick import try_quickly

    arguments = sys.argv[1:] if arguments is None else arguments
    code = try_quickly(arguments)
    if code is not None:
        sys.exit(code)
    from .cli.app import run_app

    run_app(arguments)


if __name__ == "__main__":
    main()
