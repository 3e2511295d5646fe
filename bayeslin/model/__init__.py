"""Priors, likelihoods and the models that they make. Nothing here computes a posterior."""
