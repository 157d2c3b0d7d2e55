"""`python -m streamdet`."""

from streamdet.cli import main

main(prog_name="streamdet")
