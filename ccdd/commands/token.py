"""`ccdd token`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.commands.arguments import StateOption

token_app = terminal.new_app("Say who may use the daemon. A running daemon follows at once.")
NameArgument = Annotated[str, typer.Argument(help="Who or what holds the token. Reviews are signed with it.")]


class Scope(StrEnum):
    READ = "read"
    SCAN = "scan"
    ADMIN = "admin"


@token_app.command()
def add(
    name: NameArgument,
    scope: Annotated[list[Scope], typer.Option(help="What it allows. May be repeated; admin allows all.")],
    state: StateOption = None,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    from ccdd.web import tokens

    with terminal.plain_errors():
        print(tokens.add(_folder(state), name, scope))
    terminal.warn(f"It is not shown again. A daemon with the state folder '{_folder(state)}' accepts it.")


@token_app.command("list")
def list_tokens(state: StateOption = None, as_json: terminal.JsonOption = False) -> None:
    """Show each token's name and scopes."""
    from ccdd.web import tokens

    with terminal.plain_errors():
        found = (tokens.in_force(_folder(state)) or {}).values()
    if as_json:
        for token in found:
            terminal.print_json({"name": token.name, "scopes": token.scopes})
    else:
        terminal.print_table(("Name", "Scopes"), ((token.name, ", ".join(token.scopes)) for token in found))


@token_app.command()
def remove(name: NameArgument, state: StateOption = None) -> None:
    """Revoke a token, and sign out whoever used it."""
    from ccdd.web import tokens

    folder = _folder(state)
    with terminal.plain_errors():
        tokens.remove(folder, name)
        if not tokens.in_force(folder):
            path = folder / tokens.FILE_NAME
            terminal.warn(f"No token is left, so nobody is let in. To do without tokens, delete '{path}'.")


@token_app.command()
def export(state: StateOption = None) -> None:
    """Print the hashes as a value for CCDD_TOKENS, to give them to a container."""
    from ccdd.web import tokens

    with terminal.plain_errors():
        if not (found := tokens.stored(_folder(state))):
            raise tokens.TokenError(f"There are no tokens in '{_folder(state)}'. Run `ccdd token add`.")
    print(",".join(token.record for token in found))


def _folder(state: Path | None) -> Path:
    from ccdd.daemon.config import default_state_folder

    return state or default_state_folder()
