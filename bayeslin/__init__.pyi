# Every public name. Type checkers read this list, and so does __init__.py.
from . import kernels as kernels
from . import plot as plot
from .api import compress as compress
from .api import fit as fit
from .api import path as path
from .checks.assumptions import check as check
from .checks.cross_validation import compare as compare
from .checks.cross_validation import loo as loo
from .checks.least_squares import compare_ols as compare_ols
from .checks.power_scaling import sensitivity as sensitivity
from .checks.prior_draws import prior_predictive as prior_predictive
from .checks.selection import select as select
from .data.files.reading import read_table as read_table
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import DataWarning as DataWarning
from .errors import InputError as InputError
from .errors import UnsupportedError as UnsupportedError
from .estimators import BayesLinRegressor as BayesLinRegressor
from .estimators import GPRegressor as GPRegressor
from .gp.kernels.base import near as near
from .gp.prior import GP as GP
from .model.families.huber import Huber as Huber
from .model.families.student_t import StudentT as StudentT
from .model.priors.elastic_net import ElasticNet as ElasticNet
from .model.priors.elastic_net import Laplace as Laplace
from .model.priors.elastic_net import Normal as Normal
from .model.priors.flat import Flat as Flat
from .model.priors.horseshoe import Horseshoe as Horseshoe
from .model.priors.weak import Weak as Weak
from .results.compressed import Compressed as Compressed
from .results.fit import Fit as Fit
from .results.loading import load as load
from .results.path import Path as Path
from .results.prediction import Prediction as Prediction

__version__: str
