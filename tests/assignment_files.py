"""Assignment files that the tests of goals share."""

from nnstudio.lessons.schema import load_lesson

CIRCLE_ASSIGNMENT = """
title = "A circle with few parameters"
text = "Separate the ring from its centre."
data = "points:circle"
settings = { epochs = 20 }

[[goals]]
text = "At least 95% with at most 40 parameters."
points = 2
figure = "test-accuracy"
at-least = 95
max-parameters = 40

[[goals]]
text = "Work out one step."
points = 3
by-hand = ["output", "loss", "output-delta", "hidden-delta", "gradient", "new-weight"]

[[goals]]
text = "Why does <b>one</b> hidden unit fail?"
points = 2
written = true
"""


def load_assignment(directory, *goals, header='data = "points:circle"'):
    """Each of `goals` is the lines of one goal, without its text, joined by "; "."""
    tables = "".join(f'[[goals]]\ntext = "A goal"\n{goal.replace("; ", "\n")}\n' for goal in goals)
    (path := directory / "assignment.toml").write_text(f'title = "An assignment"\n{header}\n{tables}', "utf-8")
    return load_lesson(str(path))
