"""Run a command in a new process, under caps on time and memory."""

import compileall
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

WORK = Path(__file__).parent / ".work"

# pip writes bytecode for the peers. A checkout has none if PYTHONDONTWRITEBYTECODE is set.
compileall.compile_dir(Path(__file__).parents[1] / "bayeslin", quiet=1)


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    peak_mb: float
    failure: str | None


def run(command, env=None, seconds=600, megabytes=8000):
    """Wait for the command, and stop it when it passes a cap."""
    start, peak, failure = time.perf_counter(), 0.0, None
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen([str(part) for part in command], env=env, stdout=out, stderr=err)
        while True:
            try:
                child.wait(timeout=0.05)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, psutil.Process(child.pid).memory_info().rss / 1e6)
            if time.perf_counter() - start > seconds or peak > megabytes:
                failure = f"over {megabytes} MB" if peak > megabytes else f"over {seconds} s"
                child.kill()
        elapsed = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if child.returncode and not failure:
            failure = "failed: " + err.read()[-500:]
        return Run(out.read(), elapsed, peak, failure)
