"""The coordinates and the Gibbs sweep that sample a Gaussian system quickly."""
