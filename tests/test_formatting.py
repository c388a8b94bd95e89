from nnstudio.formatting import format_count, format_names


def test_only_a_count_of_one_is_singular():
    assert [format_count(count, "row") for count in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [format_count(count, "class", "classes") for count in (1, 2)] == ["1 class", "2 classes"]


def test_names_beyond_max_count_are_counted():
    assert format_names("ab", max_count=2) == "“a”, “b”"
    assert format_names("abcde", max_count=2) == "“a”, “b” and 3 more"
