"""Saved fits. `files` is the way in, and docs/saved-fits.md describes the format."""
