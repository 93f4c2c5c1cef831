"""Passes the recorder's signals on, so that the command gets each of them once."""

import asyncio
import os
import signal
import subprocess
from collections import Counter
from contextlib import suppress

from jobtape.recorders.local import witness
from jobtape.recorders.local.inheritance import CATCHABLE
from jobtape.recorders.local.programs import start_program
from jobtape_archive.common.tasks import ChangeSignal

STOPS = frozenset({signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT})
PASSED_ON = CATCHABLE - {
    *(signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTTIN, signal.SIGTTOU),
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP, signal.SIGSYS),
}  # those left out are caused by the recorder itself

# The kernel drops a pending one of these for the other, so the witness forgets it too.
_CANCELS: dict[int, int] = {signal.SIGCONT: signal.SIGTSTP, signal.SIGTSTP: signal.SIGCONT}
_SETTLE_SECONDS = 0.02  # `timeout` and systemd signal one process, and then all of them


class SignalForwarder:
    """Forwards the recorder's signals to the command, unless the command got them too."""

    def __init__(self) -> None:
        self._waiting: Counter[int] = Counter()
        self._changes = ChangeSignal()
        self._witness = start_program(witness, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._witness.setblocking(False)

    def add(self, number: int) -> None:
        if number in _CANCELS:
            self.withdraw(_CANCELS[number])
        self._waiting[number] += 1
        self._changes.announce()

    def withdraw(self, number: int) -> None:
        self._waiting.pop(number, None)

    async def forward_to(self, command: int) -> None:
        """Pass signals on until this is cancelled."""
        with self._witness:
            while await self._changes.until(lambda: self._waiting):
                await asyncio.sleep(_SETTLE_SECONDS)
                for number in list(self._waiting):
                    to_group = await self._went_to_group(number)
                    if times := self._waiting.pop(number, 0):
                        with suppress(ProcessLookupError, PermissionError):
                            _send(command, number, to_group, times)

    async def _went_to_group(self, number: int) -> bool:
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # if the witness is dead, risk sending the signal twice
            await loop.sock_sendall(self._witness, bytes([number]))
            return await loop.sock_recv(self._witness, 1) == b"\1"
        return False


def _send(command: int, number: int, to_group: bool, times: int) -> None:
    group = os.getpgid(command)
    if number == signal.SIGTSTP and os.getsid(command) != os.getsid(0):
        number = signal.SIGSTOP  # the kernel discards a SIGTSTP for a session that has no shell
    if not to_group:
        for _ in range(times):
            os.kill(command, number)
    elif group != os.getpgrp():
        os.killpg(group, number)
