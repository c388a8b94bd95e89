"""The grading window: a row for each hand-in, the marking of written answers, and the gradebook."""
