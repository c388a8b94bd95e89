"""Generated data: points in the plane, digits in regional styles, and marks that are not digits."""
