from textwrap import dedent

import pytest


@pytest.fixture(scope="session")
def run(client):
    """Run an indented script, by default for one raw value."""

    def run(code, items=(), mode="value", **options):
        items = items if isinstance(items, bytes) else list(items)
        script = dedent(code).removeprefix("\n")
        return client.run(script, items, language="javascript", mode=mode, **options)

    return run


@pytest.fixture(scope="session")
def evaluate(run):
    """The value of one expression."""
    return lambda expression, **options: run(f"return {expression}", **options).value
