import json
import subprocess
import sys

import pytest

from ccdd.decisions.rules import Rule, Rules
from ccdd.decisions.rules_file import RulesError, read_rules

RULES = """unexamined = "block"

[rules."Films à succès"]
decision = "block"
collections = ["films"]
min_seconds = 30
max_upload_share = 0.5

[allow_lists.studio]
uploaders = ["acme"]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rules.toml"


@pytest.mark.parametrize("saved", [RULES, "\ufeff" + RULES.replace("\n", "\r\n")])
def test_a_file_gives_its_rules(path, saved):
    path.write_bytes(saved.encode())
    assert read_rules(path) == Rules(
        (Rule("Films à succès", "block", frozenset(["films"]), min_seconds=30, max_upload_share=0.5),),
        (Rule("studio", "allow", uploaders=frozenset(["acme"])),),
        unexamined="block",
    )


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        (RULES, "", "is empty"),
        ("min_seconds", "min_second", "line 6, key 'rules.Films à succès.min_second': .*mean 'min_seconds'"),
        ("0.5", "50", "line 7, .*less than or equal to 1"),
        ("max_upload_share = 0.5", "max_seconds = 29", "line 7, .*below min_seconds"),
        ('decision = "block"', 'decision = "reject"', "line 4, .*'allow', 'review' or 'block'"),
        ('decision = "block"', "", "line 3, .*decision': It is missing"),
        ('["films"]', '"films"', "line 5, .*must be a list"),
        ('["films"]', "[]", "line 5, .*at least 1 item"),
        ('["acme"]', "[7]", "line 10, key 'allow_lists.studio.uploaders': .*string"),
        ('[rules."Films à succès"]', "[[rules]]", r"line 3, .*\[rules.NAME\], with decision"),
        ("studio]", '"Films à succès"]', "line 9, .*a name of its own"),
        ("studio]", '"default.match"]', "line 9, .*a name of its own"),
    ],
)
def test_a_fault_is_named_with_its_line(path, right, wrong, complaint):
    path.write_text(RULES.replace(right, wrong), "utf-8")
    with pytest.raises(RulesError, match=complaint):
        read_rules(path)


@pytest.mark.parametrize(
    ("options", "status", "rule"),
    [
        (["--fail-on", "review"], 3, "all"),
        (["--fail-on", "block", "--uploader", "acme"], 0, "studio"),
        (["--fail-on", "match", "--uploader", "acme"], 3, "studio"),
    ],
)
def test_the_command_applies_them_without_loading_the_daemon(index, references, path, options, status, rule):
    path.write_text('[rules.all]\ndecision = "block"\n[allow_lists.studio]\nuploaders = ["acme"]\n')
    command = [sys.executable, "-X", "importtime", "-m", "ccdd.cli", "scan", index, references / "alpha.mp4"]
    run = subprocess.run([*command, "--json", "--rules", path, *options], capture_output=True, text=True)
    assert (run.returncode, json.loads(run.stdout)["rule"]) == (status, rule)
    assert "ccdd.decisions" in run.stderr and "ccdd.daemon" not in run.stderr and "numpy" not in run.stderr
