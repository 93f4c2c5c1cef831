"""Patterns for the words with which programs report errors, progress, recovery and shutdown."""

import re

ERROR = re.compile(
    r"(?i:\b(?:error|fatal|fail(?:ed|ure|s)?|cannot|can't|could ?n[o']t|unable to|invalid|illegal"
    r"|exception|abort(?:ed|ing)?|panic(?:ked)?|denied|refus(?:ed|ing)|not found|no such|missing"
    r"|unsupported|unexpected|mismatch|corrupt(?:ed)?|giving up|gave up|assertion|diverged)\b)"
    r"(?![=_/]|\W{1,3}(?:rate|0\b|\d*\.\d|None|null))(?<!\b0 failed)(?<!\b[Nn]o error)"
    r"|[a-z](?:Error|Exception)\b| at \S{1,200} line \d+\.$|: EOF$"
)
EXCEPTION = re.compile(r"(?:Uncaught )?[\w.$]{0,200}[a-z](?:Error|Exception)(?::|$)")
OBJECTION = re.compile(
    r"(?i)\b(?:not|no|never|nothing|none of|only|too|below|exceeds?|must|needs?|requires?|expected"
    r"|rejected|empty|wrong|bad|stale|already|still|timed out|diverged|blew up|violat\w+"
    r"|refus\w+)\b|n't\b|[✗✘✖❌]|^ ?\*\*\* \w|^!+ "
)
_VAGUE_ENDING = re.compile(
    r"(?i)\b(?:(?:job|run|train\w*|task|stage|step|pipeline|command|process|script|worker|build"
    r"|execution|application|program|main|operation|compilation|attempts?)\b.{0,30}"
    r"\b(?:failed|aborted|crashed)|giving up|aborting|exiting|cannot continue"
    r"|(?:an?|fatal|unexpected|unhandled|uncaught|unrecoverable|unknown) (?:error|exception)"
    r"(?: occurred)?|exit(?:ed)?(?: with)? (?:code|status))"
    r"(?:\W{1,3}(?:with|exit|code|status|after|in|at|on|now|\w{0,9}\d\w{0,9}|attempts?|retries)){0,6}"
    r"\W{0,4}$"
)
_POINTS_ELSEWHERE = re.compile(
    r"(?i)\b(?:see|check|look at) (?:\w+ ){0,3}(?:above|logs?)\b"
    r"|^(?:Runtime|Value)?(?:Error|Exception):?$|(?:error|failure|exception):$"
)
_LOGGERS_HEAD = re.compile(r".*(?::|[\]|]| -|[A-Z]{4,8}) ")
_QUOTED = re.compile(r"""(?<![\w=])(?:"[^"]{15,500}"|'[^']{15,500}')""")
PROGRESS = re.compile(
    r"(?i)(?:\b|_)(?:steps?|epoch|iter(?:ation)?|loss|processed|progress)\W{0,4}\d|\d%\||\dit/s"
)
MONITOR = re.compile(
    r"(?i)\b(?:heartbeat|monitor|stats|metrics|keep-?alive|alive|rss|health\w*|watchdog|uptime)\b"
)
WAITING = re.compile(r"(?i)barrier|\bwaiting (?:for|on|at)\b|all.?(?:reduce|gather)")
FAILED_REQUEST = re.compile(r'HTTP/[\d.]{1,3}"? 5\d\d\b')
BEGINNING = re.compile(  # a step that is announced or done, but none that follows a failure
    r"(?i)(?:\[[^\]]{1,40}\] ?|[\d/:.,TZ+-]{8,35} |\w{3} \w{3} [\d :]{11} (?:UTC )?\d{4} "
    r"|INFO\W{1,8}|[|-] ){0,5}+"
    r"(?!sav|sen|notif|upload|sync|dump|report|collect|writ|wait|giv|warn|miss|noth|refus|dur"
    r"|fail|abort|caus|rais|expect|call|skip|interrupt|exceed|reject|unsupp|unexp|unhand|elaps"
    r"|finished with)[a-z]{3,20}(?:ing|ed) "
    r"|\++ (?!exit|set|local|return|rm|echo|cleanup|kill|trap|\[|\w+=)"
)
MOVING_ON = re.compile(
    r"(?i)\b(?:start(?:ed|ing)|load(?:ed|ing)|training|running|processing|initiali[sz]\w+"
    r"|connected|using|ready|reading|download(?:ed|ing)|computing|evaluating|building|resum\w+"
    r"|succeeded|successful\w*|recovered|fetched|listening|wrote)\b"
)
DOING_WITHOUT = re.compile(
    r"(?i:\b(?:fall(?:ing)? ?back|continuing|carrying on|going on|ignor(?:ed|ing)|dropping"
    r"|skipping|skipped(?!\W{1,3}0\b)|disabl(?:ed|ing)|non-?fatal|not fatal|recovered"
    r"|(?:connected|succeeded) (?:on|after)|optional|instead\W*$))"
)
RECOVERY = re.compile(
    rf"(?i:\b(?:retry(?:ing)?\b(?! limit)|(?:try|trying) again|reconnecting))"
    rf"|{DOING_WITHOUT.pattern}"
)
GIVING_UP = re.compile(
    r"(?i)\bg(?:iving|ave) up\b|\b(?:after|in|all) \d+ (?:\w+ )?(?:attempts|retries|tries)"
    r"|\b(?:retries|attempts|retry \w+|budget) (?:are |is |were )?(?:exhausted|exceeded|used up)"
    r"|\b(?:exhausted|exceeded|out of|no more|max(?:imum)?) (?:\w+ ){0,3}(?:retries|attempts)"
    r"|\btoo many (?:\w+ )?(?:failures|errors|retries|attempts)"
    r"|\b\d+ (?:of \d+ )?\w+ (?:have )?failed\b"
)
SHUTDOWN = re.compile(
    r"(?i)shut(?:ting)? ?down|clean(?:ing|ed)? ?up|cleaning the |tear(?:ing)? ?down|atexit"
    r"|wandb:|SIGTERM|(?:finished|ended|done) with (?:exit )?(?:status|code)"
    r"|\b(?:notify|mail)ing \w|\b(?:shipp|upload)ing \S{0,60} ?\blogs?\b"  # a failure hook
    r"|\b(?:clos|stopp|terminat|releas|flush|drain|cancell?|kill|destroy|dispos|(?:de|un)register"
    r"|delet|remov|finaliz|exit)(?:ing|ed)\b(?! leading)"  # tar is "Removing leading /"
)
FINISHED = re.compile(
    r"(?i)^\W*(?:all )?done\W*$|\b(?:training|job|run|all \w+) (?:is |has )?"
    r"(?:complete|finish|done)"
    r"|\b(?:finished|completed?|done) training|\bidle\b|waiting for (?:work|requests)"
    r"|\b(?:listening|serving) (?:on|at)\b|running on http|ready to (?:accept|serve)"
)

_NUMBERS = re.compile(r"[-+]?\d[\d.,e+-]*|[^\w\s]{2,}| +")


def is_vague(text: str) -> bool:
    """Tell whether a message says that something failed, and not what."""
    text = text[-200:]
    if points_elsewhere(text):
        return True
    if not (ending := _VAGUE_ENDING.search(text)):
        return False
    own_words = re.findall(r"\b[A-Za-z]{3,}\b", _LOGGERS_HEAD.sub("", text[: ending.start()], 1))
    return len(own_words) < 3


def points_elsewhere(text: str) -> bool:
    return bool(_POINTS_ELSEWHERE.search(text[-200:]))


def is_quoting(text: str, place: int | None = None) -> bool:
    """Tell whether a line only quotes data, such as a prompt, at index `place` or anywhere."""
    quotes = [found for found in _QUOTED.finditer(text) if found[0].count(" ") > 3]
    if not any(place is None or found.start() < place < found.end() for found in quotes):
        return False
    return not ERROR.search(_QUOTED.sub("", text))


def shape_of(text: str) -> str:
    """Return what stays the same from one line of a loop to the next."""
    return _NUMBERS.sub("", text[:120])[:48]
