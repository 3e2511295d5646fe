"""A sampled fit fails, and does not mislead, if its compiled density is not the model's."""

import jax
import numpy as np
import pytest
from support import regression

import bayeslin as bl
from bayeslin.inference.engines import hamiltonian
from bayeslin.inference.runtime.guard import require_same_density
from bayeslin.model.distributions.standard import HalfStudentT


def test_rounding_error_passes_however_large_the_density():
    require_same_density([-3.0, -2e9, -np.inf], [-3.0 + 1e-9, -2e9 + 1, -np.inf])
    with pytest.raises(RuntimeError, match=r"-3 where NumPy gives -3\.1"):
        require_same_density([-1.0, -3.0], [-1.0, -3.1])


def test_a_density_that_is_not_a_number_does_not_pass():
    with pytest.raises(RuntimeError, match="cannot be trusted"):
        require_same_density([np.nan], [-3.0])


@pytest.mark.parametrize("prior", ["laplace", "gp"])
def test_a_program_that_runs_on_swapped_arguments_is_caught(monkeypatch, prior):
    def swapped(target):
        def swap(node):
            return HalfStudentT(node.scale, node.df) if isinstance(node, HalfStudentT) else node

        return jax.tree.map(swap, target, is_leaf=lambda node: isinstance(node, HalfStudentT))

    monkeypatch.setattr(hamiltonian, "on_device", swapped)
    with pytest.raises(RuntimeError, match="cannot be trusted"):
        bl.fit(*regression(), prior=prior, method="nuts", draws=10, warmup=10)
