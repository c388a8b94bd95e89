"""The page on which the user draws a dataset of their own symbols."""
