"""From the user's table to a validated design, and from its rows to their summary."""
