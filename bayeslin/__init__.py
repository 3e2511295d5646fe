"""Bayesian regression: a prior and a likelihood make a model, and a method computes with it.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing is instant.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
