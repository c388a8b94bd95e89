"""The window's state, in small models without widgets. A panel is given only the models that it needs."""
