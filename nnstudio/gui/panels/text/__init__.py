"""The Data, Map and Errors pages for text."""
