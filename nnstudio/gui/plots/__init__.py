"""The pyqtgraph plot, and the charts that it shows."""
