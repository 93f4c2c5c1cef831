"""What a release has made public stays. Add to public.txt, and never take from it."""

import inspect
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path

import jobtape
from tools.reference import commands

PINNED = Path(__file__).with_name("public.txt")


def public():
    for name in jobtape.__all__:
        yield name
        yield from members(name, getattr(jobtape, name))
    for name, command in commands().items():
        for place, parameter in enumerate(command.params):
            needed = " (required)" * parameter.required
            if parameter.param_type_name == "argument":
                yield f"jobtape {name}: argument {place} is {parameter.name}{needed}"
                continue
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"jobtape {name} {flag}{' VALUE' * (not parameter.is_flag)}{needed}"
            if parameter.envvar:
                yield f"jobtape {name} ${parameter.envvar}"


def members(name, thing):
    if is_dataclass(thing):
        for field in fields(thing):
            yield f"{name}.{field.name}" + f" = {field.default!r}" * (field.default is not MISSING)
    if inspect.isclass(thing) and issubclass(thing, Exception):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2])
    elif inspect.isclass(thing) and (name == "Run" or not is_dataclass(thing)):
        for member, value in vars(thing).items():
            if not member.startswith("_") or (name, member) == ("Archive", "__init__"):
                yield f"{name}.{member}"
                yield from members(f"{name}.{member}", value)
    elif callable(thing) and not inspect.isclass(thing):
        function = thing.inject if inspect.ismodule(thing) else thing
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            how = "keyword" if each.kind == each.KEYWORD_ONLY else f"argument {place} is"
            default = f" = {each.default!r}" * (each.default is not each.empty)
            if each.name != "self":
                yield f"{name}: {how} {each.name}{default}"


def test_nothing_that_was_public_is_gone_or_changed():
    assert set(PINNED.read_text().splitlines()) - set(public()) == set()


def test_all_that_is_public_is_pinned():
    assert set(public()) - set(PINNED.read_text().splitlines()) == set()
