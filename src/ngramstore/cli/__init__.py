"""The command line: a thin layer over the API, and the only one that prints or exits."""
