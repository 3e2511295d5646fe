"""Rows that come in chunks or Dask partitions, and the summaries that they add up to."""
