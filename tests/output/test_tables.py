import csv
import io
import os
from pathlib import Path

import polars as pl
import pytest

from sitemapkit.output.tables import write_table


def test_a_columns_name_stays_one_cell_of_text():
    frame = pl.DataFrame({"loc": ["/a"], 'size, "cm"': ["1"], "=1+1": ["2"]})
    write_table(iter([frame]), frame.schema, "out.csv", "csv")
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert rows == [["loc", 'size, "cm"', "'=1+1"], ["/a", "1", "2"]]


@pytest.mark.parametrize(
    ("odd", "shown"),
    [("\n", "%0A"), ("\x1b", "%1B"), ("\x7f", "%7F"), ("\x9b", "%C2%9B"), ("§", "§")],
)
def test_text_output_hides_each_kind_of_control_character(odd, shown):
    frame, file = pl.DataFrame({"loc": ["/чай", f"/a{odd}b"]}), io.BytesIO()
    write_table(iter([frame]), frame.schema, file, "text")
    assert file.getvalue().decode() == f"/чай\n/a{shown}b\n"


def test_parquet_goes_whole_into_a_pipe():
    frame, (reader, writer) = pl.DataFrame({"loc": ["/a", "/b"]}), os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        write_table(iter([frame.clear(), frame, frame]), frame.schema, pipe, "parquet")
    with os.fdopen(reader, "rb") as pipe:
        assert pl.read_parquet(pipe.read()).equals(frame.vstack(frame))
