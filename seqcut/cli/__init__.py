"""The command line. It only parses arguments and prints results, and has one module for each command."""
