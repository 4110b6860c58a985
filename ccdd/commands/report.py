"""`ccdd report`."""

import sys
from typing import Annotated, Literal

import typer

from ccdd import terminal
from ccdd.commands.arguments import StateOption
from ccdd.errors import CcddError


def report(
    log: Annotated[
        Literal["airings", "coverage"],
        typer.Argument(help="The as-run log, or when each feed was and was not watched."),
    ] = "airings",
    state: StateOption = None,
    from_time: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Such as 2026-03-29 or 2026-03-29T06:00.")
    ] = None,
    to_time: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The period ends just before this.")
    ] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="Of the period and the report, such as Europe/Paris.")
    ] = "UTC",
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this reference's airings.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of CSV.")] = False,
) -> None:
    """Print what the daemon's journal holds for a period. The daemon may be running or not."""
    from ccdd.daemon import report as reports
    from ccdd.daemon.config import default_state_folder
    from ccdd.daemon.journal.alerts import Selection
    from ccdd.daemon.journal.database import reading

    with terminal.plain_errors(), reading(state or default_state_folder()) as database:
        if reference and log == "coverage":
            raise CcddError("--reference applies only to the airings.")
        zone = reports.parse_zone(timezone)
        period = reports.parse_time("--from", from_time, zone), reports.parse_time("--to", to_time, zone)
        selection = Selection(*period, feed, reference)
        reports.check_selection(database, selection)
        rows, columns = reports.LOGS[log]
        if as_json:
            reports.write_json_lines(rows(database, selection, zone), sys.stdout)
        else:
            reports.write_csv(rows(database, selection, zone), columns, sys.stdout)
