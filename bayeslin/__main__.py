"""`python -m bayeslin` is the same as the `bayeslin` command."""

from bayeslin.cli.main import main

if __name__ == "__main__":
    main(prog_name="bayeslin")
