"""The HTML report. These modules compute its content; its markup is in nnstudio_data/templates/report."""
