"""The teaching order of the bundled lessons and assignments, in weeks."""

from typing import NamedTuple


class Week(NamedTuple):
    number: int
    title: str
    lesson_numbers: tuple[str, ...]  # each starts a file's name, and never changes; those with an X are assignments

    @property
    def heading(self) -> str:
        return f"Week {self.number}: {self.title}"


WEEKS = (
    Week(1, "A line, and a neuron", ("R1", "A", "B")),
    Week(2, "Hidden layers", ("C", "X1", "R2", "R3")),
    Week(3, "Gradient descent", ("D", "6", "X2")),
    Week(4, "Backpropagation", ("E", "X3")),
    Week(5, "Cost functions", ("1", "2", "3", "5")),
    Week(6, "Likelihood", ("4", "R4", "R5", "X4")),
    Week(7, "Overfitting", ("7", "X5", "12", "X7")),
    Week(8, "Deep networks", ("8", "9", "16", "17", "X8")),
    Week(9, "Images", ("10", "11", "X6")),
    Week(10, "How networks fail", ("13", "14", "15", "18")),
    Week(11, "Language models", ("19", "20", "X9")),
    Week(12, "Attention", ("21",)),
)
WEEKS_BY_LESSON_NUMBER = {number: week for week in WEEKS for number in week.lesson_numbers}
COURSE_ORDER = tuple(WEEKS_BY_LESSON_NUMBER)
