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


@pytest.mark.parametrize("failing", ["disk", "source"])
def test_nothing_is_read_or_written_once_parquet_has_failed(failing):
    drawn, frame = [], pl.DataFrame({"loc": pl.int_range(50_000, eager=True).cast(pl.String)})

    def frames():
        for number in range(10_000):
            drawn.append(number)
            if failing == "source" and number == 3:
                raise OSError("the source failed")
            yield frame

    class File(io.BytesIO):
        def write(self, data):
            if failing == "disk" and self.tell():
                raise OSError("the disk failed")
            return super().write(data)

    rows, file = frames(), File()
    with pytest.raises(OSError, match=f"the {failing} failed"):
        write_table(rows, frame.schema, file, "parquet")
    assert not rows.gi_running
    assert len(drawn) < 10_000
    assert file.getvalue().count(b"PAR1") < 2  # with its footer, it would pass for a whole file
