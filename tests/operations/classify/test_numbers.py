import numpy as np
import pytest

from rugosity.core.errors import InvalidTableError
from rugosity.operations.classify.numbers import read_numbers
from rugosity.operations.classify.table import Table


def read(cells, decimal=None):
    table = Table(list(range(2, len(cells) + 2)), {"area": "\0".join(cells)})
    return read_numbers(table, ["area"], decimal).get("area")


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1.234", "1e-3", "+.5", "7."], None, [1.234, 0.001, 0.5, 7]),
        (["1,234", "0,5", "-1,5E+03"], None, [1.234, 0.5, -1500]),
        (["1,234", "1,234.5"], None, [1234, 1234.5]),
        (["1.234", "1.234,5", "1\u202f234,5"], None, [1234, 1234.5, 1234.5]),
        (["-0", " 2", "NaN", "123456789012345678901234567890"], None, [0, 2, np.nan, 1.2345678901234568e29]),
        ([""], None, [np.nan]),
        (["1,234", "12"], "comma", [1.234, 12]),
        (["1,234", "12"], "point", [1234, 12]),
        (["'-2", "", "NA", "#N/A", "null", "3"], None, [-2, np.nan, np.nan, np.nan, np.nan, 3]),
    ],
)
def test_numbers_are_read_as_they_were_meant(cells, decimal, expected):
    np.testing.assert_array_equal(read(cells, decimal), expected)


def test_every_digit_survives():
    values = np.random.default_rng(0).lognormal(0, 20, 500)
    np.testing.assert_array_equal(read(list(map(repr, values.tolist()))), values)


@pytest.mark.parametrize(
    "cell", ["high", "#DIV/0!", "inf", "1e200", "1_0", "1,5", "12 mm", "true", "Infinity", "1e999"]
)
def test_a_stray_cell_is_named_with_its_column_and_line(cell):
    with pytest.raises(InvalidTableError, match=f"'area' holds numbers, but line 4 has '{cell}'"):
        read(["0.5", "2.25", cell])


def test_a_comma_that_could_mean_either_is_not_guessed():
    with pytest.raises(InvalidTableError, match=r"'1,234' \(column 'area', line 3\).*decimal=comma"):
        read(["12", "1,234"])


def test_a_column_of_remarks_is_not_a_number_column():
    assert read(["blurred, retake", "ok", "2", ""]) is None
