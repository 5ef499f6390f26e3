"""Prose and scripts: the built-in templates, a project's own, and skills that opt in to Jinja."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillpress.data import DATA
from skillpress.files import is_bundle_path
from skillpress.limits import limited
from skillpress.load.tree import MAX_TEXT_BYTES, read_text
from skillpress.problems import BadInputError, Place, refuse

if TYPE_CHECKING:
    from jinja2 import Environment


class Templates:
    def __init__(self, source: Path) -> None:
        self._source = source
        self._has_own = source != DATA and (source / "templates").is_dir()
        self._texts: dict[str, str] = {}
        """By the name that Jinja knows it by, which is its path in the source."""

    def read(self, name: str) -> str:
        """A template's text: the project's own if it has one, else the built-in one."""
        path = f"templates/{name}"
        if path not in self._texts:
            if not is_bundle_path(name):
                cause = f"`{name}` is not in templates/."
                raise refuse("bad-template", Place(path), cause, "Name a file in that folder.")
            is_own = (self._source / path).exists() or not (DATA / path).exists()
            self._texts[path] = read_text(self._source if is_own else DATA, path)
        return self._texts[path]

    def render(self, name: str, context: Mapping[str, object]) -> str:
        return self._render(name, context, is_trusted=not self._has_own)

    def render_skill(self, file: str, text: str, context: Mapping[str, object]) -> str:
        self._texts[file] = text
        return self._render(file, context, is_trusted=False)

    def _render(self, name: str, context: Mapping[str, object], is_trusted: bool) -> str:
        environment = self._environment
        try:
            with nullcontext() if is_trusted else limited():
                return "".join(_bounded(environment.get_template(name).generate(context)))
        except BadInputError:
            raise
        except Exception as error:  # A template can raise whatever its expressions can.
            cause = f"This template failed: {str(error) or 'it ran out of memory'}."
            fix = (
                "Correct it, or wrap text that is not meant for Jinja in {% raw %}...{% endraw %}."
            )
            raise refuse("bad-template", self._place_of(error, name), cause, fix) from None

    def _place_of(self, error: Exception, name: str) -> Place:
        """Jinja puts the template's own lines into the traceback."""
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        ours = [Place(f.filename, f.lineno or 1) for f in frames if f.filename in self._texts]
        return ours[-1] if ours else Place(name if name in self._texts else f"templates/{name}")

    def _load(self, name: str) -> tuple[str, str, Callable[[], bool]]:
        if name in self._texts:
            return self._texts[name], name, lambda: True
        return self.read(name), f"templates/{name}", lambda: True

    @cached_property
    def _environment(self) -> "Environment":
        from jinja2 import FunctionLoader, StrictUndefined
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        environment = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(self._load),
            undefined=StrictUndefined,
            keep_trailing_newline=True,
            trim_blocks=True,
            lstrip_blocks=True,
            cache_size=-1,
            optimized=False,
        )
        # The same source must give the same bytes.
        del environment.filters["random"], environment.globals["lipsum"]
        return environment


def _bounded(pieces: Iterator[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > MAX_TEXT_BYTES:
            raise OverflowError(f"it wrote over {MAX_TEXT_BYTES >> 20} MiB")
        yield piece
