"""The command line: parsing and display, no logic."""


def main() -> None:
    from morpheus_ray.cli.app import app

    app()
