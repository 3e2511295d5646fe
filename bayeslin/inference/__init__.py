"""The methods, one file each, and the machinery that they share."""
