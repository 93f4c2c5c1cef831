"""Finds what looks like a credential in a piece of text."""

import re
from functools import lru_cache
from itertools import pairwise

REDACTED = "[redacted]"

Span = tuple[int, int]

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(passwords?|passwd|passphrase|secret|token|credentials?|authorization|cookie"
    r"|(api|access|secret|private|account|license)keys?)|creds|dsn"
)
_SECRET_ENDING = re.compile(
    r"\b(keys?|pass|pwd|pw|auth|pat|sas|sig|signature|salt|webhook( url)?|connection string)$"
)
_HARMLESS_ENDING = re.compile(
    r"\b(file|path|dir|name|ref|type|mode|method|provider|ur[il]|endpoint|length|limit|count|size"
    r"|ttl|error|exception)$"
)
_HARMLESS_PAIR = re.compile(
    r"\b((pad|eos|bos|unk|mask|sep|cls|per|max) token"
    r"|(public|sort|cache|partition|primary|topology|label|job|group|text|input|output) keys?)\b"
)
# A switch, a reference to a variable, or a path.
_HARMLESS_VALUE = re.compile(
    r"(?i:true|false|none|null)?|\$\(\w+\)|\$\{\w+\}|\$[A-Z_]+|(/[a-z0-9._-]+){2,}"
)

_QUOTED = r"""\\"[^"\n]{0,4096}?\\"|"(?:[^"\\\n]|\\.){0,4096}"|'[^'\n]{0,4096}'"""
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{2,100})"
# A value stops before a shell separator, so that a redacted script can still run.
_WORDS_END = r"""[^\s"';&|]"""
_ERRORS_KEY = r"(?:[\w.]{0,90}NoSuchKey|full_key)"  # in the errors of S3 and of OmegaConf
# Each pair matches the text before a value, and then the value if it is not quoted. It applies only
# if `name` is a credential's name.
_NAMED = [
    (re.compile(lead), re.compile(f"{_QUOTED}|{value}"))
    for lead, value in (
        (rf"(?<=[?&;]){_NAME}=", r"""(?:\\.|[^\s&;"'])+"""),
        (rf"""(?<![?&;]){_NAME}(?:["']\])?(?:=| = )""", rf"""[^\s"']*{_WORDS_END}"""),
        (rf"(?:(?=-)|(?<=\bset )){_NAME} +(?:\\\n\s*)?", rf"(?!-)\S*{_WORDS_END}"),
        # YAML, JSON and headers, but not prose such as "failed to get token: timeout".
        (rf"""(?<!\w )(?!{_ERRORS_KEY}: ){_NAME}\\?["']?: *""", r"""(?<= )[^\s"'][^\n"']*"""),
        (rf"""(?=--){_NAME}["'], """, r"(?!)"),  # a list of arguments, as Python prints one
        (rf"(?<=-H ){_NAME}:", r"\S+"),
        (rf"""name["']?: *["']?{_NAME}["']?,?\s+["']?value["']?: *""", r".+"),
    )
]
_SHAPED = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s:/@]{0,200}:(?!\d+[/,])(?P<value>[^\s\"']{1,500}?)@(?![^\s\"',@]{0,500}@)",
        r"(?<![\w.-])[\w.-]{1,100}:(?P<value>[^\s\"']{1,200})@(?:tcp|unix)\(",  # Go's MySQL driver
        r"://(?P<value>[\w.~%-]{20,500})@(?![\w-]+\.(?:dfs|blob)\.)",
        r"\bcurl\b[^;&|]{0,500}?\s(?:-u|--user)[ =]?[\"']?[^\s:]{0,200}:(?P<value>[^\s\"']+)",
        r"\b(?:mysql\w*|sshpass|(?:docker|podman) login)\b[^\n;&|]{0,200}?"
        r" -p ?(?P<value>[^\s-]\S*)",
        r"\b(?:Bearer|Basic) +(?P<value>(?![a-z]+\b)[\w.~+/=-]{8,})",
        r"\bwandb login +(?:--\w+ +)*(?P<value>[\w-]{20,})",
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<value>[\w/-]+)",
        r"(?s)(?P<value>-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]+-----|\Z))",
        r"(?<![\w-])(?P<value>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}"
        r"|(?:hf|gh[pousr])_[A-Za-z0-9]{20,}|(?:github_pat_|glpat-|xox[a-z]-)[\w-]{20,}"
        r"|sk-(?=[\w-]{0,100}[A-Z])[\w-]{20,})",
    )
]
_QUOTES = re.compile(r"""(\\?["']).*\1""")


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Tell whether a variable, flag, header or field of this name would hold a credential."""
    spaced = " ".join(_WORDS.findall(name.rpartition("/")[2][-200:])).lower()
    spaced = _HARMLESS_PAIR.sub("harmless", spaced)
    if _SECRET_ENDING.search(spaced):
        return name != "PWD"
    words = spaced.split()
    return not _HARMLESS_ENDING.search(spaced) and any(
        _SECRET_WORD.fullmatch(word) for word in (*words, *map("".join, pairwise(words)))
    )


def is_harmless(value: str) -> bool:
    return value == REDACTED or bool(_HARMLESS_VALUE.fullmatch(value))


def credentials_in(text: str) -> list[Span]:
    """Return where each credential in the text starts and ends. The spans may overlap."""
    spans = [match.span("value") for pattern in _SHAPED for match in pattern.finditer(text)]
    for lead, value in _NAMED:
        done = 0
        for named in lead.finditer(text):
            is_wanted = named.start() >= done and is_secret_name(named["name"])
            if is_wanted and (found := value.match(text, named.end())):
                spans.append(found.span())
                done = found.end()
    unquoted = (_unquoted(text, *span) for span in spans)
    return [(start, end) for start, end in unquoted if not is_harmless(text[start:end])]


def _unquoted(text: str, start: int, end: int) -> Span:
    quotes = _QUOTES.fullmatch(text, start, end)
    width = len(quotes[1]) if quotes else 0
    return start + width, end - width
