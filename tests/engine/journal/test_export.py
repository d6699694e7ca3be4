import csv
import io
import json

import pytest

from eegscreen.journal.export import write_csv, write_json
from support.screenings import a_record


def exported(write, *records):
    write(map(json.dumps, records), out := io.StringIO())
    return out.getvalue()


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "a;=1", 'a;"=1', 'a",=1', "a,=1", "\t=1"])
def test_no_cell_is_a_formula_whichever_way_a_spreadsheet_splits(name, delimiter):
    record = a_record()
    record["source"]["name"] = name
    cells = [cell for row in csv.reader(io.StringIO(exported(write_csv, record)), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_values_come_back_as_they_were():
    record = a_record(participant="P-01")
    record["source"]["name"] = 'Ämp, "left"'
    [row] = csv.DictReader(io.StringIO(exported(write_csv, record)))
    assert (row["participant"], row["source_name"], row["site_name"]) == ("P-01", 'Ämp, "left"', "")
    assert (float(row["score_low"]), float(row["score_high"])) == record["decision"]["interval"]
    assert json.loads(exported(write_json, record, record)) == json.loads(json.dumps([record, record]))
    assert json.loads(exported(write_json)) == []
