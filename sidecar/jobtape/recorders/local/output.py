"""The pipes or terminals that a command writes to, and the recorder's end of their relay."""

import asyncio
import os
import subprocess
import termios
from contextlib import suppress

from jobtape.recorders.local import relay
from jobtape.recorders.local.programs import start_program
from jobtape_monitors.logs.process import ProcessLogMonitor


class CommandOutput:
    """Replaces stdout and stderr. If both are the same file, they share a stream to keep order."""

    def __init__(self) -> None:
        # Whatever Python opens in the place of a closed stream is not inheritable.
        targets = [target for target in (1, 2) if os.get_inheritable(target)]
        is_shared = len(targets) == 2 and os.path.sameopenfile(1, 2)
        channels = {target: _channel(target) for target in ([1] if is_shared else targets)}
        self.descriptors = {target: channels[1 if is_shared else target][1] for target in targets}
        self._terminals = {t: os.ttyname(w) for t, (_, w) in channels.items() if os.isatty(w)}
        self._streams = len(channels)
        self._relay = start_program(
            relay,
            *(f"{reading}:{target}" for target, (reading, _) in channels.items()),
            descriptors=[reading for reading, _ in channels.values()],
            stdout=None if 1 in channels else subprocess.DEVNULL,
            stderr=None if 2 in channels else subprocess.DEVNULL,
            start_new_session=True,  # a child that has left our group may outlive its end
        )
        for reading, _ in channels.values():
            os.close(reading)
        self.resize()

    def close_descriptors(self) -> None:
        """Close our copies of the descriptors that the command has inherited."""
        for writing in set(self.descriptors.values()):
            os.close(writing)

    async def record(self, monitor: ProcessLogMonitor) -> None:
        """Record until all that the command wrote has been passed on."""
        reader, writer = await asyncio.open_connection(sock=self._relay.dup(), limit=1 << 20)
        try:
            while self._streams:
                kind, time, size = relay.HEADER.unpack(await reader.readexactly(relay.HEADER.size))
                if kind == relay.END:
                    self._streams -= 1
                elif kind == relay.DROPPED:
                    monitor.declare_gap()
                else:
                    await monitor.write(kind, await reader.readexactly(size), time)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass  # someone has killed the relay
        finally:
            writer.close()
            if self._streams:
                monitor.declare_gap()

    def command_exited(self) -> None:
        """Have `record` end without waiting for children that the command left behind."""
        with suppress(OSError):  # the relay has ended already
            self._relay.send(b".")

    def resize(self) -> bool:
        """Give the command's terminals the size of the real ones. Return whether one changed."""
        changed = False
        for target, name in self._terminals.items():
            with suppress(OSError, termios.error), open(name, "rb", opener=_open_terminal) as ours:
                if (size := termios.tcgetwinsize(target)) != termios.tcgetwinsize(ours):
                    termios.tcsetwinsize(ours, size)
                    changed = True
        return changed


def _channel(target: int) -> tuple[int, int]:
    """Open a pipe, or a terminal if ours is one, so that the command keeps its colours and pace."""
    if not os.isatty(target):
        return os.pipe()
    reading, writing = os.openpty()
    modes = termios.tcgetattr(target)
    modes[1] &= ~termios.OPOST  # the real terminal adds the carriage returns
    termios.tcsetattr(writing, termios.TCSANOW, modes)
    return reading, writing


def _open_terminal(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOCTTY)
