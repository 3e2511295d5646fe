"""From a formula's text to its terms, and from a table to those terms' columns."""
