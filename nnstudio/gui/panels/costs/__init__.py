"""The Costs tab: compares loss functions and edits a custom one."""
