import csv
import io
import json
from datetime import datetime

import pytest
from typer.testing import CliRunner

from ccdd.airings.record import Fault
from ccdd.cli import app
from tests.daemon.journalling import NOON_UTC, airing, record


@pytest.fixture
def report(journal):
    def report(*arguments):
        return CliRunner().invoke(app, ["report", "--state", str(journal.state), *arguments])

    return report


def csv_rows(result):
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout)))


def unix_s(text):
    return datetime.fromisoformat(text).timestamp()


def test_the_as_run_log_is_filtered_and_lists_faults(journal, report):
    record(journal, airing(faults=(Fault("black", 3, 3.5), Fault("unseen", 8, 9))))
    record(journal, airing(NOON_UTC + 30, reference="other"), feed="radio")
    first, second = csv_rows(report())
    assert (first["start"], first["seconds"], first["status"]) == (
        "2026-01-01T12:00:00.000Z",
        "30.0",
        "ended",
    )
    assert first["faults"] == "black 3.00-3.50; unseen 8.00-9.00"
    assert csv_rows(report("--feed", "radio")) == csv_rows(report("--reference", "other")) == [second]
    assert csv_rows(report("--to", "2026-01-01T12:00:30")) == [first]
    assert csv_rows(report("--from", "2026-01-01T12:00:30")) == [second]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", " =1", "\t=1", "\r=1", 'a;"=1', "\udce9"])
def test_no_name_becomes_a_formula_and_json_keeps_it_whole(journal, report, name):
    record(journal, airing(reference=name, ambiguous_with=(name,)))
    (row,) = csv_rows(report())
    for cell in row["reference"], row["ambiguous_with"]:
        assert cell.isprintable() and cell.lstrip()[0] not in "=+-@"
    assert json.loads(report("--json", "--reference", name).stdout)["reference"] == name


@pytest.mark.parametrize(
    ("zone", "day", "next_day", "hours"),
    [
        ("Europe/Paris", "2025-03-30", "2025-03-31", 23),
        ("Europe/Paris", "2025-10-26", "2025-10-27", 25),
        ("America/Santiago", "2025-09-07", "2025-09-08", 23),
        ("America/Havana", "2025-11-02", "2025-11-03", 25),
    ],
)
def test_a_day_has_its_true_length_when_the_clocks_change(journal, report, zone, day, next_day, hours):
    record(journal, airing(unix_s(f"{day}T12:00Z")))
    rows = csv_rows(report("coverage", "--timezone", zone, "--from", day, "--to", next_day))
    assert sum(float(row["seconds"]) for row in rows) == hours * 3600
    assert [row["watched"] for row in rows] == ["false", "true", "false"]


def test_the_hour_that_occurs_twice_is_told_apart(journal, report):
    for start in ("2025-10-26T00:30:00Z", "2025-10-26T00:59:50Z", "2025-10-26T01:30:00Z"):
        record(journal, airing(unix_s(start)))
    rows = csv_rows(report("--timezone", "Europe/Paris"))
    assert [(row["start"][11:], row["end"][11:], row["seconds"]) for row in rows] == [
        ("02:30:00.000+02:00", "02:30:30.000+02:00", "30.0"),
        ("02:59:50.000+02:00", "02:00:20.000+01:00", "30.0"),
        ("02:30:00.000+01:00", "02:30:30.000+01:00", "30.0"),
    ]
    assert csv_rows(report("--timezone", "Europe/Paris", "--from", "2025-10-26T02:30+01:00")) == rows[2:]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--timezone Europe/Paris --from 2025-10-26T02:30", "occurs twice"),
        ("--timezone Europe/Paris --to 2025-03-30T02:30", "never occurs"),
        ("--timezone Paris", "no time zone"),
        ("--timezone Europe", "no time zone"),
        ("--from 01/02/2026", "is not a time"),
        ("--from 2026-01-01 --to 2026-01-01", "must be later"),
        ("--feed tw", "no feed 'tw'. It has: tv"),
        ("--state nowhere", "no journal"),
        ("coverage --reference advert", "only to the airings"),
    ],
)
def test_a_doubtful_question_gets_no_report(journal, report, arguments, complaint):
    record(journal, airing())
    result = report(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr
