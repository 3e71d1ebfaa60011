"""The `apiwitness` command."""


def main() -> None:
    from .cli.app import run_app

    run_app()


if __name__ == "__main__":
    main()
