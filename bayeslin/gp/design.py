"""The rows and columns that a Gaussian process sees."""

from dataclasses import replace

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.formula.factors import Category
from bayeslin.data.repeats import counted_once, distinct_rows
from bayeslin.gp.kernels.base import Kernel, listed
from bayeslin.gp.kernels.standard import Constant, Linear


def with_every_level(design: Design, kernel: Kernel) -> Design:
    """Give the reference level an indicator too, or it would be the neighbour of all the others.

    A kernel that has a number for each of the formula's own columns keeps those columns.
    """
    recipe, rows = design.encoder.recipe, design.rows
    if recipe is None or len(design.encoder.names) in map(listed, kernel.hypers().values()):
        return design
    blocks, places, references = [], [], []
    for block, positions in zip(recipe.blocks, recipe.positions(), strict=True):
        factor = recipe.factors[block.factors[0]]
        lacks_one = block.reduced == (True,) and len(positions) > 1  # two levels are alike already
        if lacks_one and isinstance(factor, Category) and not factor.contrasts:
            block = replace(block, reduced=(False,))
            places.append(positions[0] + factor.reference)
            references.append(1 - rows.X[:, positions].sum(axis=1))
        blocks.append(block)
    if not places:
        return design
    X = np.insert(rows.X, places, np.transpose(references), axis=1)
    encoder = design.encoder.following(replace(recipe, blocks=tuple(blocks)))
    return replace(design, encoder=encoder, source=replace(rows, X=X))


def without_copies(design: Design, kernel: Kernel) -> Design:
    """A curve can fit any y, so if all the rows at each x agree, sigma would go to zero."""
    rows = design.rows
    if all(isinstance(leaf, Linear | Constant) for leaf in kernel.leaves()):
        return design
    spread = np.ptp(rows.X, axis=0)
    distinct = distinct_rows(rows, np.where(spread > 0, spread, np.inf))
    if distinct.totals.max() <= 1 or len(distinct.first) > distinct.places:
        return design
    return counted_once(design, distinct)
