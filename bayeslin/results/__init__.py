"""What a user holds: a fit with its summary and predictions, a path, or a summary of rows."""
