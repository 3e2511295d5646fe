"""The command line: its commands, configs and report."""
