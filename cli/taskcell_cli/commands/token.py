"""`taskcell token`: mints a token."""

import json

import click

from taskcell_broker.config import digest, mint_token


@click.command("token")
@click.option("--json", "as_json", is_flag=True, help='Print {"token": ..., "hash": ...}.')
def command(as_json: bool) -> None:
    """Mint a token, and the hash that stands for it in the tenants file.

    Give the token to its holder; it is stored nowhere. Where you list the hash decides what it is
    for: a tenant's `tokens`, `runner_tokens` or `operator_tokens`.

    \b
      taskcell token --json
    """
    token = mint_token()
    if as_json:
        click.echo(json.dumps({"token": token, "hash": digest(token)}))
    else:
        click.echo(f"token: {token}\nhash:  {digest(token)}")
