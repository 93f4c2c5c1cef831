"""Makes Ctrl-Z, `fg` and keyboard input work for a command that is not the shell's own child."""

import os
import signal
from contextlib import suppress


class JobControl:
    """Suspends the recorder with its command, and lends the terminal to one that left the group."""

    def __init__(self, command: int) -> None:
        self._command = command
        self._has_lent_terminal = False
        self._was_asked_to_suspend = self.command_is_suspended = False

    def signalled(self, number: int) -> None:
        """Take note of a signal to the recorder."""
        if number in (signal.SIGTSTP, signal.SIGCONT):
            self._was_asked_to_suspend = number == signal.SIGTSTP
            self._suspend_if_due()

    def command_suspended(self, number: int) -> None:
        self.command_is_suspended = True
        with suppress(ProcessLookupError):
            group = os.getpgid(self._command)
            if group != os.getpgrp() and number in (signal.SIGTTIN, signal.SIGTTOU):
                if _hand_over_terminal(os.getpgrp(), group):
                    self._has_lent_terminal = True
                    os.killpg(group, signal.SIGCONT)
                elif _foreground_group():  # in the background, so let the shell see the stop
                    os.killpg(0, number)
            elif self.take_back_terminal():  # Ctrl-Z went to its group alone
                os.killpg(0, signal.SIGTSTP)
        self._suspend_if_due()

    def command_continued(self) -> None:
        self.command_is_suspended = False

    def take_back_terminal(self) -> bool:
        """Return the terminal to our group, and tell whether the command had it."""
        was_lent, self._has_lent_terminal = self._has_lent_terminal, False
        return was_lent and _hand_over_terminal(self._command, os.getpgrp())

    def _suspend_if_due(self) -> None:
        # If only the command was sent a stop signal, keep running: nobody would continue us.
        if self._was_asked_to_suspend and self.command_is_suspended:
            self._was_asked_to_suspend = self.command_is_suspended = False
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)


def _foreground_group() -> int | None:
    with suppress(OSError), open(os.ctermid(), "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno())
    return None


def _hand_over_terminal(holder: int, group: int) -> bool:
    if _foreground_group() != holder:
        return False
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    try:
        with suppress(OSError), open(os.ctermid(), "rb") as terminal:
            os.tcsetpgrp(terminal.fileno(), group)
            return True
        return False
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
