"""The words by which programs of any kind tell of errors, progress, recovery and shutdown."""

import re

ERROR = re.compile(
    r"(?i:\b(?:error|fatal|fail(?:ed|ure|s)?|cannot|can't|could ?n[o']t|unable to|invalid|illegal"
    r"|exception|abort(?:ed|ing)?|panic(?:ked)?|denied|refus(?:ed|ing)|not found|no such|missing"
    r"|unsupported|unexpected|mismatch|corrupt(?:ed)?|giving up|gave up|assertion)\b)"
    r"(?![=_/]|\W{1,3}(?:rate|0\b|\d*\.\d|None|null))(?<!\b0 failed)(?<!\b[Nn]o error)"
    r"|[a-z](?:Error|Exception)\b"
)
EXCEPTION = re.compile(r"(?:Uncaught )?[\w.$]{0,200}[a-z](?:Error|Exception)(?::|$)")
VAGUE = re.compile(
    r"(?i)\b(?:(?:job|run|train\w*|task|stage|step|pipeline|command|process|script|worker|build"
    r"|execution|application|program|main|operation|attempts?)\b.{0,30}\b(?:failed|aborted|crashed)"
    r"|(?:an?|fatal|unexpected|unhandled|uncaught|unrecoverable|unknown) (?:error|exception)"
    r"(?: occurred)?|giving up|aborting|exiting|cannot continue"
    r"|exit(?:ed)?(?: with)? (?:code|status))"
    r"(?:\W{1,3}(?:with|exit|code|status|after|in|at|on|now|\w{0,9}\d\w{0,9}|attempts?|retries)){0,6}"
    r"\W{0,4}$"
    r"|\bsee (?:\w+ ){0,3}(?:above|logs?)\b|\bcheck (?:\w+ ){0,3}(?:above|logs?)\b"
)
PROGRESS = re.compile(
    r"(?i)(?:\b|_)(?:steps?|epoch|iter(?:ation)?|loss|processed|progress)\W{0,4}\d|\d%\||\dit/s"
)
MOVING_ON = re.compile(
    r"(?i)\b(?:start(?:ed|ing)|load(?:ed|ing)|training|running|processing|initiali[sz]\w+"
    r"|connected|using|ready|reading|download(?:ed|ing)|computing|evaluating|building|resum\w+"
    r"|succeeded|successful\w*|recovered|fetched|listening|writing|wrote|ok)\b"
)
RECOVERY = re.compile(
    r"(?i)\b(?:retry(?:ing)?\b(?! limit)|(?:try|trying) again|fall(?:ing)? ?back|continuing"
    r"|carrying on|going on|ignor(?:ed|ing)|skipp(?:ed|ing)|disabl(?:ed|ing)|non-?fatal"
    r"|not fatal|optional|reconnecting|instead\W*$)"
)
SHUTDOWN = re.compile(
    r"(?i)shut(?:ting)? ?down|clean(?:ing|ed)? ?up|tear(?:ing)? ?down|atexit|wandb:|SIGTERM"
    r"|\b(?:clos|stopp|terminat|releas|flush|drain|cancell?|kill|destroy|dispos|(?:de|un)register"
    r"|delet|remov|finaliz|exit)(?:ing|ed)\b"
)
FINISHED = re.compile(
    r"(?i)^\W*(?:all )?done\W*$|\b(?:training|job|run|all \w+) (?:is |has )?"
    r"(?:complete|finish|done)"
    r"|\b(?:finished|completed?|done) training|\bsleeping\b|\bidle\b|waiting for (?:work|requests)"
)

_NUMBERS = re.compile(r"[-+]?\d[\d.,e+-]*|[^\w\s]{2,}| +")


def shape_of(text: str) -> str:
    """Return what stays the same from one line of a loop to the next."""
    return _NUMBERS.sub("", text[:120])[:48]
