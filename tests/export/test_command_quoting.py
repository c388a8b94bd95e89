import pytest

from nnstudio.export.reproduction import quote_for_windows


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (r"C:\data\mnist.csv", r"C:\data\mnist.csv"),
        (r"C:\R&D\mnist(1).csv", r'"C:\R&D\mnist(1).csv"'),
        ("100,30", '"100,30"'),
        ("-y*(1-a)^2", '"-y*(1-a)^2"'),
        ("C:\\my data\\", '"C:\\my data\\\\"'),
    ],
)
def test_a_copied_command_is_quoted_for_windows(argument, expected):
    assert quote_for_windows(argument) == expected
