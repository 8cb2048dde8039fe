"""Hands the process over to the `sprat` command, which is a native program."""

import os
import signal
import sys

from sprat._paths import command_path


def main() -> None:
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command_path(), ["sprat", *sys.argv[1:]])


if __name__ == "__main__":
    main()
