"""Choosing the encoding of a text table in the window."""

from tests.helpers import format_rows


def test_the_encoding_is_chosen_with_a_preview(user, tmp_path):
    rows = [["size", "label"], *([index / 7, ["咖啡", "绿茶"][index % 2]] for index in range(40))]
    (tmp_path / "drinks.csv").write_bytes(format_rows(rows).encode("gbk"))
    user.drop_files(tmp_path / "drinks.csv")
    user.wait_until_idle()
    assert "¿§·È" in user.find_widget("preview").toPlainText()
    user.set_fields(encoding="Simplified Chinese")
    assert "0.0,咖啡" in user.find_widget("preview").toPlainText()
    user.click_widget("accept")
    user.wait_until_idle()
    assert user.state.data.current.classes == ("咖啡", "绿茶")
