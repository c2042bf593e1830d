"""``python -m plantroom``."""

from plantroom.cli import main

main()
