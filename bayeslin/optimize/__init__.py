"""Optimizers for penalized least squares, one a file. They know arrays, and nothing of priors.

Each is a generator: given a `Problem` and a start, it yields every iterate with its gradient.
`minimize` decides when to stop.
"""
