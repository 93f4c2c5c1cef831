"""A program of its own, which tells the recorder whether a signal went to their whole group.

A process cannot see whether a signal was sent to it or to its group. This one shares the group, and
has all signals blocked. It reads a signal's number from the socket that its argument names, and
answers whether it has had that signal since the last such question.
"""

import os
import signal
import sys


def main() -> None:
    recorder = int(sys.argv[1])
    while question := os.read(recorder, 1):
        if has_it := question[0] in signal.sigpending():
            signal.sigwait(question)
        os.write(recorder, bytes([has_it]))


if __name__ == "__main__":
    main()
