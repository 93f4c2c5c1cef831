"""Runs a command as its caller would have, and tells how it ended."""

import asyncio
import errno
import math
import os
import shutil
import signal
import subprocess
from contextlib import suppress

from jobtape.recorders.local.inheritance import Inheritance, shell_code, signals_of
from jobtape.recorders.local.job_control import JobControl
from jobtape.recorders.local.output import CommandOutput
from jobtape.recorders.local.signals import PASSED_ON, STOPS, SignalForwarder
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import background_tasks

_ANSWER_SECONDS = 1  # a failure this soon after a stop signal counts as caused by it


class LocalProcess:
    """A command, and the signals that the recorder gets during and after it."""

    def __init__(self, output: CommandOutput) -> None:
        self.was_stopped = False  # a stop signal ended the command
        self.late_stops: list[int] = []  # the stop signals that came after its end
        self._output = output
        self._inheritance = Inheritance()
        self._forwarder = SignalForwarder()
        self._stops: dict[int, float] = {}  # when each last came, or -inf if it had no effect
        self._process: subprocess.Popen[bytes] | None = None
        self._exited = asyncio.Event()

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self, command: list[str]) -> None:
        """Start the command. Raises OSError if it cannot be started."""
        loop = asyncio.get_running_loop()
        for number in PASSED_ON:
            loop.add_signal_handler(number, self._signalled, number)
        loop.add_signal_handler(signal.SIGCHLD, self._check_command)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        try:
            self._process = self._spawn(command)
        finally:
            self._output.close_descriptors()
        self._job_control = JobControl(self._process.pid)

    async def wait(self) -> int:
        """Wait for the command, and return its exit code, or -N after signal N."""
        assert self._process
        async with background_tasks(self._forwarder.forward_to(self._process.pid)):
            await self._exited.wait()
        asyncio.get_running_loop().remove_signal_handler(signal.SIGTSTP)
        return self._process.returncode

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        if not command[0]:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        try:
            return subprocess.Popen(
                command,
                stdout=self._output.descriptors.get(1),
                stderr=self._output.descriptors.get(2),
                env=self._inheritance.environment,
                close_fds=False,
                preexec_fn=self._inheritance.restore_signals,
            )
        except OSError as error:
            if error.errno == errno.ENOEXEC and (script := _script_without_shebang(command[0])):
                return self._spawn(["/bin/sh", script, *command[1:]])
            raise

    def _signalled(self, number: int) -> None:
        if not self._process or self._exited.is_set():
            if number in STOPS and not self._inheritance.ignores(number):
                self.late_stops.append(number)
            return
        command = self._process.pid
        if number in STOPS:
            is_ignored = number in signals_of(command, "SigIgn")
            self._stops[number] = -math.inf if is_ignored else clock.monotonic()
        if number in (signal.SIGWINCH, signal.SIGCONT) and self._output.resize():
            with suppress(OSError):  # it may have asked for the size before we had set it
                os.killpg(os.getpgid(command), signal.SIGWINCH)
        if not (number == signal.SIGTSTP and self._job_control.command_is_suspended):
            self._forwarder.add(number)
        self._job_control.signalled(number)

    def _check_command(self) -> None:
        while self._process and self._process.returncode is None:
            changed, status = os.waitpid(
                self._process.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED
            )
            if not changed:
                return
            if os.WIFSTOPPED(status):
                self._forwarder.withdraw(signal.SIGTSTP)  # it would arrive only after `fg`
                self._job_control.command_suspended(os.WSTOPSIG(status))
            elif os.WIFCONTINUED(status):
                self._job_control.command_continued()
            else:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                # A signal to the group can end the command before our own handler has had its turn.
                asyncio.get_running_loop().call_later(0.01, self._ended, self._process.returncode)

    def _ended(self, returncode: int) -> None:
        if self._job_control.take_back_terminal():  # the command got keyboard signals directly
            self._stops = {signal.SIGINT: -math.inf, signal.SIGQUIT: -math.inf, **self._stops}
        last_stop = max(self._stops.values(), default=-math.inf)
        is_answer = returncode > 0 and clock.monotonic() - last_stop < _ANSWER_SECONDS
        self.was_stopped = is_answer or shell_code(returncode) - 128 in self._stops
        self._output.command_exited()
        self._exited.set()


def _script_without_shebang(name: str) -> str | None:
    """Return the path of a program that is text, which a shell would run as its own script."""
    with suppress(OSError), open(path := shutil.which(name) or name, "rb") as file:
        return None if b"\0" in file.read(256) else path
    return None
