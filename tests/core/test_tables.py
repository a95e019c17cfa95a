import csv
import gzip
import io
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from saving import STYLES

from fewbits.core.errors import InputError
from fewbits.core.tables import delimited, numbers, open_table, read_numbers

CLEAN = "a,é\n1.5,-2\n1000000,0.25\n"
VALUES = [[1.5, -2], [1e6, 0.25]]


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN[:-1],
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,\n"),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", '"1,000,000"'),
        CLEAN.replace("1000000", "1\u202f000\u202f000"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("é", "e\u0301"),
        gzip.compress(CLEAN.encode()),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My table\n\n" + CLEAN,
        "My table,\n,\n" + CLEAN,
        "2024\n" + CLEAN,
        "Date,a,é\n45306,1.5,-2\n45338,1000000,0.25\n",
        "# by me, today, here\n" + CLEAN,
        "a;é\n1,5;-2\n1.000.000;0,25\n",
        'a,é\n"1,5",-2\n1000000,"0,25"\n',
        '"a", "é"\n"1.5" , "-2"\n "1000000"," 0.25 "\n',
        "a,é\n1.5,-2,\n1000000,0.25,\n",
        ",a,é\n7,1.5,-2\n3,1000000,0.25\n",
        '"","a","é"\n"1",1.5,-2\n"2",1000000,0.25\n',
        '"a","é"\n"1",1.5,-2\n"2",1000000,0.25\n',
        ",Unnamed: 0,a,é\n0,0,1.5,-2\n1,1,1000000,0.25\n",
        'a,note,é\n1.5,"x,\ny",-2\n1000000,5" disk,0.25\n',
    ],
)
def test_tables_as_people_save_them(save, content):
    table = read_numbers(save(content, "TABLE.CSV"))
    assert (table.names, table.values.tolist()) == (("a", "é"), VALUES)
    assert table.values.flags.c_contiguous


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        ("\n \n", "line 1: the file is empty"),
        ("a,b\n", "no rows of data"),
        ("1,2\n3,4\n", "line 1: the row that starts '1,2' could be data or column names"),
        ("x,1,2\ny,3,4\n", "header = false"),
        ("1,2x,3\n4,5,6\n", "header = false"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 does not fit as its header"),
        ("a,b\n1,2\n\n3,\n", "line 4, column 'b': the value is missing"),
        ("a,b\n1,NA\n3,4\n", 'missing = "drop-rows"'),
        ('t,b\n"x\ny",2\nz,oops\n', "line 4, column 'b': 'oops' is not a number"),
        ("a,b\n1,2\n3,1e999\n", "line 3, column 'b': 'inf' is not a finite"),
        ('a,b\n"1,234",2.5\n', "line 2, column 'a': '1,234' is ambiguous"),
        ("a;b\n1.234;2\n", "'1.234' is ambiguous"),
        ("a;b\n1.234;2,5\n", "'1.234' is ambiguous"),
        ("a\tb\n1.234\t2\n950\t3\n", "'1.234' is ambiguous"),
        ("a\n1,5\n2,5\n", "if the commas are decimal marks"),
        ("a,b\n1,(2)\n", "'(2)' has a unit or other marks"),
        ('a,b\n1,="2"\n', "has a unit or other marks"),
        ("a,b\n1,–2\n", "has a unit or other marks"),
        ("a,t\n1,x\n2,y\n3,Total\n,By me\n", "line 4, column 't': 'Total' marks a summary"),
        ("t,a,b\nx,1,2\ny,3,4\nz,5,1.5\nGesamt,9,7.5\n", "the sum of those above it"),
        ("a;b\n1.5;2,5\n", "Use one decimal mark"),
        ("a,b\n1,12%\n", "'12%' has a unit"),
        ("a,b\n1,2.5 kg\n", "'2.5 kg' has a unit"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4: 2 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: 3 cells"),
        ('a,b\n1,x\n3,"y\n5,z\n', "line 3: a quoted cell is not closed"),
        ('a,b\n1,"x\n3,"y\n5,z\n', "line 2: a quoted cell is not closed"),
        ("a,a\n1,2\n", "columns 1 and 2 are both named 'a'"),
        ("a b\n1 2\n", "no column of numbers"),
        ("t,a\nx,1\ny,2\nTotal,3\n", "line 4, column 't': 'Total' marks a summary"),
        ("a,b\n1,2\né,3\n".encode("latin-1"), "line 3: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04...", "workbook"),
    ],
)
def test_refusals_name_the_place_and_cause(save, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{re.escape(message)}"):
        read_numbers(save(content))


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_numbers(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_numbers(tmp_path)


def test_other_cells_settle_a_doubtful_mark(save):
    assert read_numbers(save("a;b\n1,234;2,5\n")).values.tolist() == [[1.234, 2.5]]
    assert read_numbers(save("a\tb\n1,234\t2,000.5\n")).values.tolist() == [[1234, 2000.5]]
    assert read_numbers(save("a,b\n1.234,2\n")).values.tolist() == [[1.234, 2]]
    table = read_numbers(save("a\tb\n1.234\t2.500\n"))
    assert table.values.tolist() == [[1.234, 2.5]]
    assert "point as a decimal mark" in table.notes[0]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("1;2", "1.234;2", "line 902, column 'a': '1.234' is ambiguous"),
        ("1,5;2", "1.234;2", "line 902, column 'a': '1.234' is ambiguous"),
        ("1.5;2", "1,5;2", "line 902, column 'a': '1,5' takes ',' as the decimal mark"),
        ("1.5;2", "NA;NA", "line 902, column 'a': the value is missing"),
    ],
)
def test_a_late_block_is_held_to_the_same_rules(save, monkeypatch, start, end, message):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1000)
    monkeypatch.setattr(delimited, "_BYTES_A_COLUMN", 1)
    with pytest.raises(InputError, match=message):
        read_numbers(save("a;b\n" + f"{start}\n" * 900 + f"{end}\n"))


def test_labels_and_sums_that_are_data(save):
    assert len(read_numbers(save("t,a\nAverage,1\nGood,2\nAverage,5\n")).values) == 3
    assert len(read_numbers(save("a,b\n1,0\n0,1\n0,0\n1,1\n")).values) == 4


def test_a_title_above_no_header(save):
    assert read_numbers(save("Title,\n1,2\n3,4\n"), header=False).values.tolist() == [
        [1, 2],
        [3, 4],
    ]


def test_notes_say_what_was_left_out(save):
    path = save("Title\n,who,a,none,b\n0,x,1,,2\n1,y,,,4\n2,,5,,6\n")
    table = read_numbers(path, missing="drop-rows")
    assert table.values.tolist() == [[1, 2], [5, 6]]
    assert table.notes == (
        "Skipped the text above line 2, which starts 'Title'.",
        "Left out as row names or numbers: 'column_1'.",
        "Left out as text: 'who'.",
        "Left out as empty: 'none'.",
        "Dropped 1 of 3 rows for their missing values.",
    )


def test_a_first_column_that_counts_rows_is_data_only_on_request(save):
    path = save("X,a\n" + "".join(f"{row},7\n" for row in range(1, 13)))
    assert read_numbers(path).names == ("a",)
    assert read_numbers(path, columns=["A", "X"]).values[-1].tolist() == [7, 12]


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["sise"], "did you mean 'size'"), (["who"], "'x' is not a number"), (["size"] * 2, "twice")],
)
def test_bad_choices_of_columns(save, columns, message):
    with pytest.raises(InputError, match=message):
        read_numbers(save("who,size\nx,1\n"), columns=columns)


def test_header_settles_a_first_row_of_numbers(save):
    path = save("2019,2020\n3,4\n")
    assert read_numbers(path, header=True).names == ("2019", "2020")
    assert read_numbers(path, header=False).values.tolist() == [[2019, 2020], [3, 4]]


def test_parquet_leaves_out_the_pandas_index(tmp_path, save):
    columns = {"a": [1.5, 1e6], "é": ["-2", "0.25"], "tags": [[1], [2]], "key": [4, 9]}
    metadata = {"pandas": json.dumps({"index_columns": ["key"]})}
    pq.write_table(pa.table(columns, metadata=metadata), path := tmp_path / "t.PARQUET")
    table = read_numbers(path)
    assert (table.names, table.values.tolist()) == (("a", "é"), VALUES)
    with pytest.raises(InputError, match="cut short"):
        read_numbers(save(path.read_bytes()[:-20], "cut.parquet"))


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f16"])
@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, save, dtype, order):
    np.save(path := tmp_path / "t.npy", np.array(VALUES, dtype=dtype, order=order))
    assert read_numbers(path).values.tolist() == VALUES
    with pytest.raises(InputError, match="cut short"):
        read_numbers(save(path.read_bytes()[:-1], "cut.npy"))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones(3), "two-dimensional"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([[None]]), "not a .npy array of numbers"),
        (np.array([[1, 2], [3, np.nan]]), "row 2, column 'column_2': the value is missing"),
    ],
)
def test_arrays_that_are_no_tables(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(InputError, match=message):
        read_numbers(tmp_path / "t.npy")


def test_size_limit(save, monkeypatch):
    monkeypatch.setattr(numbers, "MOST_CELLS", 100)
    assert len(read_numbers(save("a,b\n" + "5,6\n" * 50)).values) == 50
    for content in (b"a,b\n" + b"5,6\n" * 51, gzip.compress(b"a,b\n" + b"5,6\n" * 5000)):
        with pytest.raises(InputError, match="limit of 100 cells"):
            read_numbers(save(content))


@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    marks=st.sampled_from([",.", "\t.", ";,", ",,"]),
)
def test_floats_come_back_exactly(tmp_path_factory, rows, marks):
    rows, text = [(0.5, 0.5, 0.5), *rows], io.StringIO()
    cells = [[repr(value).replace(".", marks[1]) for value in row] for row in rows]
    csv.writer(text, delimiter=marks[0]).writerows([["a", "b", "c"], *cells])
    (path := tmp_path_factory.getbasetemp() / "floats.csv").write_text(text.getvalue())
    assert read_numbers(path).values.tolist() == [list(row) for row in rows]


@given(
    cells=st.lists(
        st.builds(
            "{}.{}e{}".format, st.integers(-999, 999), st.integers(0, 10**18), st.integers(-99, 99)
        ),
        min_size=1,
        max_size=3,
    ),
    marks=st.sampled_from([",.", "\t.", ";,"]),
)
@example(cells=["-0", "9007199254740993", "9999999999999999999"], marks=",.")
@example(cells=["9007199254740993.0"], marks=",.")
@example(cells=["1e23"], marks=",.")
@example(cells=["18446744073709551617"], marks=",.")
@example(cells=["1e-18446744073709551617"], marks=",.")
@example(cells=["-0.0", "9007199254740992e-22", "3e22"], marks=",.")
def test_any_number_is_read_as_python_reads_it(tmp_path_factory, cells, marks):
    text = "".join(f"{cell}{marks[0]}7\n" for cell in ["0.5", *cells]).replace(".", marks[1])
    (path := tmp_path_factory.getbasetemp() / "digits.csv").write_text(f"a{marks[0]}b\n{text}")
    found = read_numbers(path).values[1:, 0]
    assert found.tobytes() == np.array([float(cell) for cell in cells]).tobytes()


@given(
    rows=st.lists(st.lists(st.integers(-(10**7), 10**7), min_size=9, max_size=9), max_size=25),
    width=st.sampled_from([2, 3, 9]),
    style=STYLES,
    mark=st.sampled_from(".,"),
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path_factory, rows, width, style, mark):
    values = np.array([[50] * 9, *rows])[:, :width] / 100
    names = [f"Größe {column}" for column in range(width)]
    cells = [[f"{value:.2f}".replace(".", mark) for value in row] for row in values]
    (path := tmp_path_factory.getbasetemp() / "saved.csv").write_bytes(style.save([names, *cells]))
    table = read_numbers(path)
    assert (table.names, table.values.tolist()) == (tuple(names), values.tolist())


@given(
    rows=st.lists(st.tuples(*[st.text('a1é ,"\n', max_size=5)] * 2), max_size=30),
    size=st.integers(1, 3),
)
def test_cells_and_lines_survive_any_split_into_blocks(tmp_path_factory, rows, size):
    text, expected = io.StringIO("a,b\n" + "x,y\n" * 31), []
    text.seek(0, io.SEEK_END)
    for row in rows:
        if any(cells := [cell.strip() for cell in row]):
            expected.append((text.getvalue().count("\n") + 1, *cells))
        csv.writer(text, lineterminator="\n").writerow(row)
    (path := tmp_path_factory.getbasetemp() / "cells.csv").write_text(text.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_SIZE", size)
        patch.setattr(delimited, "_BYTES_A_COLUMN", 1)
        found = [
            (line, block.text(row, 0), block.text(row, 1))
            for block in open_table(path).blocks()
            for row, line in enumerate(block.lines)
        ]
    assert found[31:] == expected


@pytest.mark.parametrize(
    ("name", "best", "mean"), [("digits", "pixel_7_3", 12.0890), ("wdbc", "worst area", 880.583)]
)
def test_real_tables(data, name, best, mean):
    path = data / "tables" / f"{name}.csv"
    table = read_numbers(path)
    assert np.array_equal(table.values, np.loadtxt(path, delimiter=",", skiprows=1))
    means = table.values.mean(axis=0)
    assert (table.names[means.argmax()], means.max()) == (best, pytest.approx(mean, rel=1e-5))
