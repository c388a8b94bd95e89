"""Choosing between classification and regression in the column dialog."""

from tests.helpers import write_rows


def test_the_task_of_an_open_table_is_changed_in_the_column_dialog(user, tmp_path):
    rows = [["alcohol", "acidity", "quality"], *([index / 7, index % 11, 3 + index % 7] for index in range(140))]
    user.drop_files(write_rows(tmp_path / "wine.csv", rows))
    user.wait_until_idle()
    assert len(user.state.data.current.classes) == 7
    for previous_task, task, class_count in [("automatic", "regression", 0), ("regression", "automatic", 7)]:
        user.click_widget("columns")
        assert user.find_widget("task").currentText() == previous_task
        user.set_fields(task=task)
        user.click_widget("accept")
        user.wait_until_idle()
        assert len(user.state.data.current.classes) == class_count
