import doctest

from nnstudio import nn


def test_example_in_the_package_docstring_gives_the_output_shown():
    results = doctest.testmod(nn)
    assert results.attempted > 0
    assert results.failed == 0
