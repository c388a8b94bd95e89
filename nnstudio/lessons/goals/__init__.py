"""An assignment's goals, and their judging. The student's window and the grader share this code.

schema       the keys of `[[goals]]`
result       what judging a goal returns
eligibility  why a run cannot count towards a goal: other data, or a broken limit
pretrained   recognises the bundled model's weights
figures      scores the weights of runs on the assignment's data
exercises    the small network of a by-hand goal, which follows from the student's ID
by_hand      checks typed numbers against that network's step
judging      all the goals of an assignment at once
"""
