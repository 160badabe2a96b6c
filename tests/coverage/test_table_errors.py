"""An unreadable table brings a remedy that the command has."""

from pathlib import Path

import pytest
from support import BASE, write


@pytest.mark.parametrize("encoding", ["windows-1251", "utf-16-le"])
def test_no_missing_option_is_advised(cli, tree, encoding):
    Path("t.csv").write_bytes(f"url,section\n{BASE},Чай\n".encode(encoding))
    for command in (
        ("import", "t.csv"),
        ("coverage", tree, "--sections-from", "t.csv"),
        ("experiment", "start", "links", tree, "--urls", "t.csv", "--output", "fix.csv"),
    ):
        done = cli(*command, "--store", "store.db")
        assert done.exit_code == 2
        assert done.stderr.endswith(". Save it as CSV UTF-8, or as a workbook.\n")


def test_a_table_of_sections_is_told_its_own_header(cli, tree):
    table = write("t.csv", f"{BASE}a,tea\n{BASE}b,blog\n")
    done = cli("coverage", tree, "--sections-from", table, "--store", "store.db")
    assert done.stderr.endswith("Add a first line: url,section\n")
