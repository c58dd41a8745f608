"""A module for each subcommand. Its `main` takes the arguments and returns the exit status."""
