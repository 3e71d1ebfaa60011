"""The `apiwitness` command."""

import sys


def main() -> None:
    from .cli.quick import try_quickly

    code = try_quickly(sys.argv[1:])
    if code is not None:
        sys.exit(code)
    from .cli.app import run_app

    run_app()


if __name__ == "__main__":
    main()
