"""A teacher's lesson on a table of amounts, whose task is known only once the table has been read."""

import numpy as np
import pytest

LESSON = """
title = "Prices"
data = "prices.csv"
settings = {{ hidden = "none", epochs = 5, train-size = 60, validation-size = 10 }}
runs = [{{ label = "line" }}]
claims = [{{ text = "It fits.", run = "line", figure = "validation-r2", at-least = 0.8 }}]
{content}
"""


@pytest.mark.parametrize("content", ['text = "Train."', 'pages = [{ title = "Fit", train = ["line"] }]'])
def test_the_controls_and_the_run_have_the_regression_settings(user, tmp_path, content):
    x = np.random.default_rng(0).uniform(0, 1, 100)
    table = np.column_stack([x, 50_000 * x + 0.5])
    np.savetxt(tmp_path / "prices.csv", table, delimiter=",", header="size,price", comments="")
    (tmp_path / "mine.toml").write_text(LESSON.format(content=content))
    user.drop_files(tmp_path / "mine.toml")
    user.wait_until_idle()
    user.click_widget("start_lesson")
    user.wait_until(lambda: user.find_widget("outcome").text() == "1 of 1 claims hold")
    [run] = user.runs
    assert (run.settings.cost, run.settings.output) == ("quadratic", "linear")
    assert user.state.settings.values == run.settings and user.state.settings.error is None
