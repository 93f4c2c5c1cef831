"""Pieces of text that, repeated into long lines or many lines, make careless patterns slow."""

PIECES = {
    "letters": "a",
    "digits": "1",
    "spaces": " ",
    "dotted names": "a.",
    "words": "error in ",
    "exception names": "aError: ",
    "brackets": "[",
    "parentheses": "(a ",
    "rank prefixes": "[rank1]: ",
    "frames": '  File "a.py", line 1, in f',
    "JVM frames": "\tat a.b(",
    "headers": "Traceback (most recent call last):",
    "causes": "Caused by: java.io.IOException: ",
    "panics": "thread 'a' panicked at ",
    "bars": "\r 5%|# | 1/20 [00:01<00:10, ",
    "escapes": "\x1b]",
    "colours": "\x1b[0;",
    "JSON": '{"error":',
    "box edges": "╭─",
    "known words": "checkpoint gloo NCCL timed out CUDA out of memory No such file ",
    "timeouts": "[rank1]: gloo Timed out waiting 5ms for recv operation to complete",
    "credentials": "Error: token=a://b:",
    "hex": "Error 0xdeadbeef-",
}


def hostile_log(piece, length, count):
    """Return `count` lines of about `length` characters."""
    return [(piece * max(length // len(piece), 1)).encode()] * count
