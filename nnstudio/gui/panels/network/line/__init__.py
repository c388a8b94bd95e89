"""The hand-set line: a plot of its residuals, its loss landscape, and sliders for w and b."""
