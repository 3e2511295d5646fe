"""Load what `Fit.save` or `Compressed.save` wrote."""

from bayeslin.results.compressed import Compressed
from bayeslin.results.fit import Fit
from bayeslin.results.saving.files import SavedFit, read
from bayeslin.results.saving.storage import FilePath


def load(path: FilePath) -> Fit | Compressed:
    """The fit or compressed summary that `save` wrote to this file.

    No code is taken from the file: a formula in it may call only a listed set of functions.

    Examples
    --------
    >>> import tempfile, bayeslin as bl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols").save(f"{folder}/line.nc")
    ...     load(f"{folder}/line.nc").predict([5]).mean.round(2)
    array([9.85])
    """
    content = read(path)
    return Fit(*content) if isinstance(content, SavedFit) else Compressed(content)
