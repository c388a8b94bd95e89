"""A small lesson with a page of each kind."""

PAGED_LESSON = """
title = "Two rates"
seeds = 2

[settings]
train-size = 500
test-size = 200
validation-size = 0
epochs = 2

[[pages]]
title = "Draw"
text = "Draw a *digit*, <b>now</b>."
formulas = ["z = w_{1} x_{1} + b"]
views = ["input", "network"]
action = "draw"
done = "You drew one"

[[pages]]
title = "Vote"
views = ["accuracy", "runs"]
ask = "prediction"

[[pages]]
title = "Slow"
views = ["accuracy", "runs"]
train = ["slow"]

[[pages]]
title = "Fast"
views = ["accuracy", "runs"]
train = ["fast"]

[[pages]]
title = "Your turn"
views = ["accuracy", "runs"]
controls = ["learning-rate", "cost"]
show = ["fast"]
action = "train"

[[pages]]
title = "Explain"
views = ["accuracy"]
question = "Why was <i>slow</i> slow?"

[[runs]]
label = "slow"
settings = { learning-rate = 0.001 }

[[runs]]
label = "fast"

[prediction]
question = "Which wins?"
choices = [
    { text = "The slow one.", run = "slow", minus = "fast", figure = "test-accuracy", at-least = 0 },
    { text = "The fast one.", run = "fast", minus = "slow", figure = "test-accuracy", at-least = 0 },
]

[[claims]]
text = "Slow learns little."
run = "slow"
figure = "test-accuracy"
at-most = 30

[[claims]]
text = "Fast wins by far."
run = "fast"
minus = "slow"
figure = "test-accuracy"
at-least = 20
"""
