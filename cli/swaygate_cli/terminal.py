"""Writing to a terminal or a CI log, where control characters in users' text would act."""

import argparse
import logging
import re
import sys

from swaygate.notes import logger
from swaygate_solver.wording import printable as printable

_flags: dict[str, str] = {}  # of the running command, by the parameter that each one sets


def tell(message: str) -> None:
    """One line for people, on stderr. A `parameter` of the Python API is shown as its flag."""
    message = re.sub(r"`(\w+)`", lambda name: _flags.get(name[1], name[0]), message)
    print(f"swaygate: {printable(message)}", file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def speak_for(command: argparse.ArgumentParser) -> None:
    """From here on, the library's notes and errors are told in this command's words."""
    _flags.clear()
    actions = list(command._actions)
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            actions += [each for parser in action.choices.values() for each in parser._actions]
    _flags.update({a.dest: (a.option_strings or [str(a.metavar)])[0] for a in actions})
    logger.handlers, logger.propagate = [_Notes()], False
