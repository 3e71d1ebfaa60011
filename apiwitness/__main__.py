"""The `apiwitness` command."""

import gc
import os
import sys

INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> None:
    """Carry out a command line, by default this process's, and exit."""
    try:
        from .cli.streams import ForgivingStreams

        with ForgivingStreams():
            _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:  # it may come during an import, too
        sys.exit(INTERRUPTED)
    finally:
        if arguments is None:  # the process ends here, and need not collect its garbage first
            gc.freeze()


def _dispatch(arguments: list[str]) -> None:
    from .cli.quick import try_quickly

    code = try_quickly(arguments)
    if code is not None:
        sys.exit(code)
    from .cli.interrupts import interruptible

    with interruptible(arguments):
        from .cli.app import run_app

        run_app(arguments)


if __name__ == "__main__":
    # `python -m` puts the working folder first, where the user's files would hide our libraries.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))
    main()
