"""Builds the shell commands that pages show. Each includes its attempt and its store."""

import os
import re
import shlex
from typing import NamedTuple

from markupsafe import Markup

from jobtape_archive.common.printable import printable
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.web.rendering import LONGEST_TEXT, shortened

_OF_A_RUN = re.compile(r"jobtape (events|logs|rerun|stacks|top|verify|why)((?: -.*)?)")
_OF_THE_STORE = re.compile(r"jobtape (check|compact|ls)")
_COMMAND = Markup('<code class="command">{}</code>')


class Commands(NamedTuple):
    store: Store
    run: RunRecord | None = None

    def of_run(self, name: str, *words: str) -> Markup:
        assert self.run
        return self.of_store(name, self.run.attempt_name, *words)

    def of_store(self, *words: str) -> Markup:
        """Return the command, or nothing if it has a character that a page cannot show."""
        url = self.store.url
        if "://" not in url:
            url = os.path.abspath(os.path.expanduser(url))
        line = shlex.join(["jobtape", *words, "--store", url])
        return _COMMAND.format(line) if printable(line) == line else Markup()

    def pull(self, *words: str) -> Markup:
        assert self.run
        return self.of_run("pull", f"./{self.run.name}-{self.run.attempt}", *words)

    def prose(self, text: str) -> Markup:
        """Return a message as HTML. Text in backticks becomes code, or a complete command."""
        parts = shortened(text, LONGEST_TEXT).split("`")
        if len(parts) % 2 == 0:
            return Markup.escape("`".join(parts))
        return Markup().join(self._code(x) if odd % 2 else x for odd, x in enumerate(parts))

    def _code(self, text: str) -> Markup:
        if self.run and (found := _OF_A_RUN.fullmatch(text)):
            return self.of_run(found[1], *found[2].split())
        if found := _OF_THE_STORE.fullmatch(text):
            return self.of_store(found[1])
        is_mention = text.startswith("jobtape ") and text.count(" ") == 1
        return Markup.escape(text) if is_mention else Markup("<code>{}</code>").format(text)
