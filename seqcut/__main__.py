"""``python -m seqcut``."""

from seqcut.cli.main import main

main()
