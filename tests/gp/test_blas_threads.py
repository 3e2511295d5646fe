import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from bayeslin.gp.blas_threads import one_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_leave_the_number_of_threads_as_it_was():
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_thread(), one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == before
