"""The controls of the settings, which the Settings tab and lesson pages share."""
