"""`jobtape run`, typed at a real shell on a real terminal."""

import os
import re
import select
import shlex
import termios
import time
from pathlib import Path

import pytest

from tests.support.processes import eventually

LEAVES = ["", "os.setpgid(0, 0)", "os.setsid()"]


class Shell:
    def __init__(self, terminal):
        self.terminal, self._unread = terminal, ""

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def run(self, words):
        self.type(f"{shlex.join(words)}\n")

    def read_until(self, pattern):
        """Return what the screen has gained, up to the pattern's end."""
        while not (found := re.search(pattern, self._unread)):
            assert select.select([self.terminal], [], [], 30)[0], self._unread
            self._unread += os.read(self.terminal, 4096).decode()
        text, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return text

    def exit_code(self):
        return int(self.read_until(r"\[\d+\]\$ ").rpartition("[")[2].partition("]")[0])


@pytest.fixture
def shell(record, start):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    start(
        ["bash", "--norc", "--noediting", "-i"],
        env={**os.environ, "PS1": "[$?]$ ", "TERM": "xterm", "HISTFILE": os.devnull},
        stdout=None,
        process_group=None,
        preexec_fn=lambda: os.login_tty(theirs),
    )
    os.close(theirs)
    shell = Shell(ours)
    assert shell.exit_code() == 0
    yield shell
    Path("go").touch()
    os.close(ours)


def state_of(process):
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]


def test_the_command_has_a_terminal_with_its_size_and_its_order(shell, record, recorded):
    script = """
print([os.isatty(n) for n in range(3)], *os.get_terminal_size())
print(input().upper())
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b'%d %d\\n' % os.get_terminal_size()))
os.write(1, b'ready\\n'); wait_for('go')
for n in range(200): os.write(1 + n % 2, b'%d\\n' % n)
"""
    shell.run(recorded(script))
    shell.read_until(r"\[True, True, True\] 80 24\r\n")
    shell.type("hello\n")
    shell.read_until("HELLO\r\nready")

    termios.tcsetwinsize(shell.terminal, (50, 132))
    shell.read_until("132 50\r\n")
    Path("go").touch()

    shell.read_until("".join(f"{n}\r\n" for n in range(200)))
    assert shell.exit_code() == 0
    assert record.log("train").endswith("".join(f"{n}\n" for n in range(200)))


@pytest.mark.parametrize("leave", LEAVES)
def test_ctrl_c_arrives_once_and_stops_the_run(shell, record, recorded, leave):
    script = f"""
{leave}
signal.signal(signal.SIGINT, lambda *_: os.write(1, b'interrupted\\n'))
os.write(1, b'ready\\n'); wait_for('next')
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.write(1, b'again\\n'); wait_for('go')
"""
    shell.run(recorded(script))
    shell.read_until("ready")
    shell.type("\x03")
    shell.read_until("interrupted")
    time.sleep(0.3)
    Path("next").touch()
    shell.read_until("again")
    shell.type("\x03")

    assert shell.exit_code() == 130
    assert record.log("train") == "ready\ninterrupted\nagain\n"
    assert record.statuses() == {"train": "stopped"}


@pytest.mark.parametrize("leave", LEAVES)
def test_ctrl_z_suspends_the_command_and_fg_continues_it(shell, recorded, leave):
    shell.run(recorded(f"{leave}\nprint('pid', os.getpid()); wait_for('go'); sys.exit(3)"))
    command = shell.read_until(r"pid \d+\r").split()[-1]

    for _ in range(2):
        shell.type("\x1a")
        assert (shell.exit_code(), state_of(command)) == (148, "T")
        shell.type("fg\n")
        eventually(lambda: state_of(command) != "T", pause=0.05)
    Path("go").touch()

    assert shell.exit_code() == 3


def test_a_command_in_a_group_of_its_own_still_reads_the_keyboard(shell, record, recorded):
    shell.run(recorded("os.setpgid(0, 0); print('ready')\nwhile True: print(input().upper())"))
    shell.read_until("ready")
    shell.type("one\n")
    shell.read_until("ONE")
    shell.type("\x1a")
    assert shell.exit_code() == 148
    shell.type("fg\ntwo\n")
    shell.read_until("TWO")
    shell.type("\x03")

    assert (shell.exit_code(), record.statuses()) == (130, {"train": "stopped"})


def test_a_curses_program_gets_single_keys_and_gives_the_terminal_back(shell, recorded):
    before = termios.tcgetattr(shell.terminal)
    script = "import curses; print('got', curses.wrapper(lambda screen: screen.getkey()))"
    shell.run(recorded(script))
    eventually(lambda: not termios.tcgetattr(shell.terminal)[3] & termios.ICANON, pause=0.05)

    shell.type("q")

    shell.read_until("got q\r\n")
    assert (shell.exit_code(), termios.tcgetattr(shell.terminal)) == (0, before)
