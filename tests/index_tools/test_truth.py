import pytest

from ccdd.sheets import SheetError
from index_tools.evaluation.matches import Match, Span
from index_tools.evaluation.truth import read_truth

HEADER = "query_id,ref_id,query_start,query_end,ref_start,ref_end\n"
ROW = "q1,café,2.5,11,1203.25,1211.75\n"
COPY = Match("q1", "café", Span(2.5, 11), Span(1203.25, 1211.75))


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "truth.csv").write_bytes(text.encode(encoding))
    return read_truth(tmp_path / "truth.csv", ["q1", "q2"], {"café": 3600, "take": 60}, **options)


SPELLINGS = {
    "plain": HEADER + ROW,
    "Windows": "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
    "old Mac": (HEADER + ROW).replace("\n", "\r"),
    "tabs": (HEADER + ROW).replace(",", "\t"),
    "spaces": (HEADER + ROW).replace(",", " , "),
    "German": "sep=;\n" + HEADER.replace(",", ";") + "q1;café;2,5;11;1.203,25;1 211,75\n",
    "three decimal places": HEADER.replace(",", ";") + "q1;café;2,500;11,000;1203,250;1211,750\n",
    "thousands": HEADER + 'q1,café,2.5,11,"1,203.25","1,211.75"\n',
    "clock": HEADER + "q1,café,0:02.5,00:00:11,20:03.25,0:20:11.75\n",
    "file names": HEADER + "C:\\uploads\\q1.mp4,refs/cafe\u0301.mov,2.5 s,11s,1203.25,1.21175E+03\n",
    "title, gaps, comment": "Copies, checked in May\n\n" + HEADER + ",,,,,\n# Sure\n" + ROW + "\n" + HEADER,
    "clean query": HEADER + ROW + "q2\n",
    "other columns": 'Note,"Ref End (s)",Reference Start,Query End,Query Start,Reference ID,Query ID\n'
    '"two\nlines",1211.75,1203.25,11,2.5,café,q1',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_copy(tmp_path, spelling):
    assert read(tmp_path, SPELLINGS[spelling]).copies == [COPY]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q3,café,1,2,1,2", "query_id 'q3' is not among"),
        ("q1,take.2,1,2,1,2", "ref_id 'take.2' is not among"),
        ("q1,café,1,2,1", "ref_end is empty"),
        ("q1,,1,2,1,2", "ref_id is empty"),
        ("q1,café,NaN,2,1,2", "query_start 'NaN' is not a time"),
        ("q1,café,-1,2,1,2", "query_start '-1' is not a time"),
        ("q1,café,00:00:01:12,2,1,2", "is not a time"),
        ("q1,café,5,2,1,2", "query_end '2' is not after"),
        ("q1,take,1000,2000,1000,2000", "Give times in seconds"),
        ("q1,café,1,5,2,5,1,5,2,5", "more cells than the header"),
        (ROW, "repeats line 2"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_cause(tmp_path, row, cause):
    with pytest.raises(SheetError, match=f"line 4: .*{cause}"):
        read(tmp_path, HEADER + ROW + "\n" + row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the header lacks query_id"),
        ("Title\n" + HEADER.replace(",ref_end", "") + ROW, r"line 2: the header lacks ref_end\."),
        ("ref_id," + HEADER, "line 1: .*ref_id once"),
        (HEADER + 'q1,café,1,2,"1,203","1,204"', "line 2: .*decimals or thousands"),
        (HEADER.replace("\n", ",note\n") + 'q2,café,1,2,1,2,"sure\n' + ROW, "line 2: .*not closed"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, text, message):
    with pytest.raises(SheetError, match=message):
        read(tmp_path, text)


def test_another_encoding_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(SheetError, match=r"line 2: .*Save the file as UTF-8"):
        read(tmp_path, HEADER + ROW, "cp1252")


def test_skipped_rows_are_counted(tmp_path):
    truth = read(tmp_path, HEADER + "q3,café,1,2,1,2\n" + ROW + "q1,other,1,2,1,2\n", skip_unknown=True)
    assert (truth.copies, truth.skipped_lines) == ([COPY], [2, 4])
