"""Run the notebooks, and fail at the first error, failed assertion or warning.

python notebooks/execute.py [--save] [NOTEBOOK ...]
"""

import argparse
import os
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).resolve().parent


def is_progress_bar(output):
    widget = "application/vnd.jupyter.widget-view+json"
    return output.get("name") == "stderr" or widget in output.get("data", {})


def execute(path):
    """The notebook with fresh outputs."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True)
    # A backend set from outside would keep the figures out of the notebook.
    client.execute(env={name: value for name, value in os.environ.items() if name != "MPLBACKEND"})
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}  # no versions, no widgets
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr" and "Warning" in output.text:
                sys.exit(f"{path.name} gave a warning:\n{output.text}")
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not is_progress_bar(output)]
    return notebook


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--save", action="store_true", help="write the new outputs to the files")
    parser.add_argument("paths", nargs="*", type=Path, help="by default, all the notebooks")
    arguments = parser.parse_args()
    for path in arguments.paths or sorted(HERE.glob("*.ipynb")):
        start = time.perf_counter()
        notebook = execute(path)
        if arguments.save:
            nbformat.write(notebook, path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
