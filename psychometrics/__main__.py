import sys

from psychometrics.command_line import main
from psychometrics.commands import COMMANDS

if __name__ == "__main__":
    sys.exit(main("psychometrics", COMMANDS, sys.argv[1:]))
