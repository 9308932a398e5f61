"""`python -m mien.pipeline` is the `mien` command."""

from mien.pipeline.commands.cli import main

if __name__ == "__main__":
    main()
