"""The application around the panels: launch, the main window, navigation, menus, style and preferences."""
