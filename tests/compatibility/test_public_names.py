"""What a release has made public stays. Add to public.txt, and never take from it."""

import inspect
import json
import re
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from unittest.mock import MagicMock, patch

import pytest
import typer
import yaml
from aiohttp import web

import jobtape
from jobtape.cli.app import build_app
from jobtape.recorders.collector.metrics import Metrics
from tests.support.chart import CHART
from tests.support.environment import ROOT
from tools.reference import commands

PINNED = set(Path(__file__).with_name("public.txt").read_text().splitlines())
PACKAGES = ("archive", "monitors", "reader", "sidecar")
# Only the viewer's own pages use these. docs/viewer.md says that they may change.
PRIVATE_ROUTES = re.compile(r"/-/(listed|assets/\*)|/\*/\*/(parts|logs|download)/.+|/\*")


def python_names():
    for name in jobtape.__all__:
        yield name
        yield from members(name, getattr(jobtape, name))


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


def commands_and_flags():
    for option in typer.main.get_command(build_app({})).params:
        yield from (f"jobtape {flag}" for flag in option.opts)
    for name, command in commands().items():
        for place, parameter in enumerate(command.params):
            needed = " (required)" * parameter.required
            if parameter.param_type_name == "argument":
                yield f"jobtape {name}: argument {place} is {parameter.name}{needed}"
                continue
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"jobtape {name} {flag}{' VALUE' * (not parameter.is_flag)}{needed}"
            for choice in getattr(parameter.type_descriptor.annotation, "__members__", ()):
                yield f"jobtape {name} {max(parameter.opts, key=len)} {choice}"
            if parameter.envvar:
                yield f"jobtape {name} ${parameter.envvar}"


def names_in_the_source():
    """Variables, labels, loggers and the servers' fixed routes are declared where they are used."""
    python = "".join(path.read_text() for each in PACKAGES for path in (ROOT / each).rglob("*.py"))
    chart = "".join(path.read_text() for path in CHART.glob("templates/*"))
    for kind, pattern, text in (
        ("variable", r"\bJOBTAPE_[A-Z_]+", python + chart),
        ("label or annotation", r'"((?:record\.)?jobtape/[a-z-]+)"', python),
        ("label or annotation", r"(?<![/\w])(jobtape/[a-z-]+):", chart),
        ("logger", r'getLogger\("(jobtape.*?)"\)', python),
    ):
        yield from (f"{kind} {name}" for name in re.findall(pattern, text))
    for method, path in re.findall(r'(?:web\.|add_)(get|post|put|delete)\("(/[^"{]*)"', python):
        yield f"route {method.upper()} {path}"


def viewer_routes(store):
    with patch.object(web, "AppRunner", wraps=web.AppRunner) as runner:
        jobtape.Archive(store).serve(port=0).close()
    for route in runner.call_args.args[0].router.routes():
        path = re.sub(r"{\w+}", "*", route.resource.canonical)
        if route.method != "HEAD" and not PRIVATE_ROUTES.fullmatch(path):
            yield f"viewer route {route.method} {path}"


def metrics():
    for family in Metrics(MagicMock(), MagicMock(), MagicMock(), None).collect():
        yield f"metric {family.name} is a {family.type}"


def chart_values(schema, defaults, prefix=""):
    """Those that the schema allows, and those that values.yaml has beside them."""
    allowed = schema.get("properties", {})
    for name in allowed.keys() | defaults.keys():
        yield f"chart value {prefix}{name}"
        if "properties" in allowed.get(name, {}):
            yield from chart_values(allowed[name], defaults.get(name, {}), f"{prefix}{name}.")


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    schema = json.loads((CHART / "values.schema.json").read_text())
    return {
        *python_names(),
        *commands_and_flags(),
        *names_in_the_source(),
        *viewer_routes(tmp_path_factory.mktemp("store")),
        *metrics(),
        *chart_values(schema, yaml.safe_load((CHART / "values.yaml").read_text())),
    }


def test_nothing_that_was_public_is_gone_or_changed(public):
    assert PINNED - public == set()


def test_all_that_is_public_is_pinned(public):
    assert public - PINNED == set(), "Add these lines to public.txt."
