"""Runs a command so that its output, signals and exit code pass through."""

import asyncio
import os
import select
import signal
import subprocess
import termios
import tty
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

Record = Callable[[int, bytes], Coroutine[Any, Any, None]]

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_READS_AFTER_EXIT = 64  # more than a pipe holds; a child left behind may write for ever


class LocalProcess:
    """A command whose output is copied both to the record and to where it would have gone."""

    def __init__(self, command: list[str]) -> None:
        """Start the command. Raises OSError if it cannot be started."""
        self.told_to_stop = False
        self._outputs = {target: _channel(target) for target in (1, 2)}
        try:
            out, err = (writing for _, writing in self._outputs.values())
            self._process = subprocess.Popen(command, stdout=out, stderr=err, close_fds=False)
        finally:
            for _, writing in self._outputs.values():
                os.close(writing)

    async def run(self, record: Record) -> int:
        """Wait for the command, and return its exit code: 128+N after signal N, as in a shell."""
        loop = asyncio.get_running_loop()
        for number in (*_STOPS, signal.SIGUSR1, signal.SIGUSR2):
            loop.add_signal_handler(number, self._pass_on, number)
        code, _, _ = await asyncio.gather(
            asyncio.to_thread(self._process.wait),
            asyncio.to_thread(self._pump, 1, record, loop),
            asyncio.to_thread(self._pump, 2, record, loop),
        )
        loop.remove_signal_handler(signal.SIGINT)  # so that Ctrl-C can end a slow last upload
        return 128 - code if code < 0 else code

    def _pass_on(self, number: signal.Signals) -> None:
        self.told_to_stop |= number in _STOPS
        # A terminal sends its keys' signals to the whole group, so the command has them already.
        if not (number in (signal.SIGINT, signal.SIGQUIT) and _is_in_foreground()):
            self._process.send_signal(number)

    def _pump(self, target: int, record: Record, loop: asyncio.AbstractEventLoop) -> None:
        reading, reads_left = self._outputs[target][0], _READS_AFTER_EXIT
        # A terminal ends with an error. So does a closed reader, which the command then meets too.
        with suppress(OSError), open(reading, "rb", buffering=0) as source:
            while reads_left:
                exited = self._process.returncode is not None
                if select.select([source], [], [], 0.2)[0]:
                    if not (chunk := source.read(1 << 16)):
                        return
                    asyncio.run_coroutine_threadsafe(record(target, chunk), loop).result()
                    _write_all(target, chunk)
                    reads_left -= exited
                elif exited:
                    return


def _channel(target: int) -> tuple[int, int]:
    """Open a pipe, or a terminal if ours is one, so that the command keeps its colours and pace."""
    if not os.isatty(target):
        return os.pipe()
    reading, writing = os.openpty()
    tty.setraw(writing)
    termios.tcsetwinsize(writing, termios.tcgetwinsize(target))
    return reading, writing


def _write_all(target: int, data: bytes) -> None:
    while data:
        select.select([], [target], [])
        data = data[os.write(target, data) :]


def _is_in_foreground() -> bool:
    with suppress(OSError), open(os.ctermid(), "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
