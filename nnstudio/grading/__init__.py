"""Hand-ins for assignments, and their grading."""
