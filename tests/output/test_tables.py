import csv
from pathlib import Path

import polars as pl

from sitemapkit.output.tables import write_table


def test_a_columns_name_stays_one_cell_of_text():
    frame = pl.DataFrame({"loc": ["/a"], 'size, "cm"': ["1"], "=1+1": ["2"]})
    write_table(iter([frame]), frame.schema, "out.csv", "csv")
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert rows == [["loc", 'size, "cm"', "'=1+1"], ["/a", "1", "2"]]
