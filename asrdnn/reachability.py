"""Which of the package's definitions a module can reach, found by reading the source.

A name leads to the function, class or constant that it stands for. A method is reached when its
class is and its name is used as an attribute. Comments, docstrings and layout do not count.
"""

import ast
import glob
import hashlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.fingerprints import Stat, digest_of, stat_of
from asrdnn.layout import PACKAGE, cache_folder

Sources = Mapping[str, bytes]  # by module name

# These decide when and where a step runs, and what is said. They do not decide what it writes.
_BOOKKEEPING = re.compile(
    r"asrdnn\.(cli|runner|results|experiment(?!\.corpus_survey)"
    r"|atomic|cores|errors|fingerprints|layout|progress|reachability)\b"
)
_SETTINGS = "asrdnn.settings"  # a setting is reached like a method, so a new one outdates nothing
_FORMATS = "asrdnn.transcripts.formats"  # steps use its table only to read
_PLAIN_BASES = {"ABC", "Generic", "NamedTuple", "Protocol"}  # they call no method of a subclass
_BY_NAME = re.compile(r"asrdnn[\w.]+:\w+")  # a string that `pkgutil.resolve_name` imports
_ON_IMPORT = ""  # the name of a module's statements that define nothing


@dataclass(eq=False)
class _Definition:
    text: str
    names: set[tuple[str, str]] = field(default_factory=set)  # each with its attribute, or ""
    attributes: set[str] = field(default_factory=set)
    imported: str = ""  # the dotted name, for an import
    bases: list[str] = field(default_factory=list)
    members: list[tuple[str, "_Definition"]] = field(default_factory=list)
    entry: str = ""  # ":name" in a table of choices, which gets a digest of its own


def _definition(node: ast.AST) -> _Definition:
    found, qualified = _Definition(ast.dump(node)), set[ast.AST]()
    for part in ast.walk(node):
        match part:
            case ast.Attribute(value=owner, attr=attribute):
                found.attributes.add(attribute)
                if isinstance(owner, ast.Name):
                    found.names.add((owner.id, attribute))
                    qualified.add(owner)
            case ast.Name(id=name, ctx=ast.Load()) if part not in qualified:
                found.names.add((name, ""))
            case ast.Constant(value=str(text)) if text.isidentifier():  # perhaps for `getattr`
                found.attributes.add(text)
            case ast.Constant(value=str(text)) if _BY_NAME.fullmatch(text):
                found.names.add((text, ""))
            case ast.arg(annotation=ast.Constant(value=str(text))):
                found.names |= {(name, "") for name in re.findall(r"\w+", text)}
    return found


def _defined_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=targets)]):
            return [each.id if isinstance(each, ast.Name) else _ON_IMPORT for each in targets]
    return [_ON_IMPORT]


def _class(node: ast.ClassDef, of_settings: bool) -> _Definition:
    kinds = (ast.FunctionDef, ast.AnnAssign) if of_settings else ast.FunctionDef
    members = [each for each in node.body if isinstance(each, kinds)]
    node.body = [each for each in node.body if each not in members]
    found = _definition(node)
    found.members = [(_defined_by(each)[0], _definition(each)) for each in members]
    if not of_settings:
        found.bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
    return found


def _imports(node: ast.Import | ast.ImportFrom, module: str) -> Iterator[tuple[str, str]]:
    """Each name that is bound, and the dotted name that it stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            dotted = [*package, node.module, alias.name]
            yield alias.asname or alias.name, ".".join(filter(None, dotted))
        else:
            yield alias.asname or alias.name.partition(".")[0], alias.name


@cache
def _definitions(module: str, source: bytes) -> dict[str, list[_Definition]]:
    found = defaultdict[str, list[_Definition]](list)
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a step that imports it will say where
        return {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, dotted in _imports(node, module):
                found[name].append(_Definition(f"{name} is {dotted}", imported=dotted))
        elif isinstance(node, ast.Constant) and _BY_NAME.fullmatch(text := str(node.value)):
            found[text].append(_Definition(text, imported=text.replace(":", ".")))
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _is_inert(each)]
    for statement in tree.body:
        if module == _FORMATS and isinstance(statement, ast.Assign | ast.AnnAssign):
            _drop_the_writers(statement)
        if isinstance(statement, ast.ClassDef):
            found[statement.name].append(_class(statement, module.startswith(_SETTINGS)))
        elif not isinstance(statement, ast.Import | ast.ImportFrom):
            entries = _take_entries(statement)
            for name in _defined_by(statement):
                found[name] += [_definition(statement), *entries]
    return dict(found)


def _take_entries(statement: ast.stmt) -> list[_Definition]:
    """Those of a table of `Choices`, so that a new one outdates nothing."""
    match statement:
        case ast.Assign(value=ast.Call(func=ast.Name(id="Choices")) as table):
            entries, table.keywords = table.keywords, []
            return [replace(_definition(each), entry=f":{each.arg}") for each in entries]
    return []


def _drop_the_writers(table: ast.stmt) -> None:
    """So that a writer may be edited, and a format with no reader added, with nothing outdated."""
    for row in [each for each in ast.walk(table) if isinstance(each, ast.Call)]:
        row.args = [each for each in row.args if "write" not in ast.unparse(each)]
        row.keywords = [each for each in row.keywords if each.arg != "write"]
    for rows in [each for each in ast.walk(table) if isinstance(each, ast.Dict)]:
        texts = enumerate(map(ast.unparse, rows.values))
        read = [n for n, text in texts if "read" in text or not text.startswith("Format(")]
        rows.keys, rows.values = [rows.keys[n] for n in read], [rows.values[n] for n in read]


def _is_inert(node: ast.stmt) -> bool:
    """A docstring, or imports for the type checker."""
    match node:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return True
    return False


class _Search:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._reached: dict[_Definition, str] = {}  # each with its module
        self._due: list[_Definition] = []
        self._attributes: set[str] = set()
        self._unnamed = defaultdict[str, list[tuple[str, _Definition]]](list)  # members, by name

    def __call__(self, root: str) -> dict[str, str]:
        self._enter(root, "job" if "job" in self._names_in(root) else "")
        self._enter(_SETTINGS, "Config")  # every step is given one
        while self._due:
            self._follow(self._due.pop())
        texts = defaultdict[str, set[str]](set)
        for definition, module in self._reached.items():
            texts[module + definition.entry].add(definition.text)
        return {module: digest_of(sorted(texts[module]))[:16] for module in sorted(texts)}

    def _names_in(self, module: str) -> dict[str, list[_Definition]]:
        return _definitions(module, self._sources[module]) if module in self._sources else {}

    def _reach(self, module: str, definition: _Definition) -> None:
        if definition not in self._reached:
            self._reached[definition] = module
            self._due.append(definition)

    def _enter(self, module: str, name: str) -> None:
        """With no name, all that the module defines."""
        names = self._names_in(module)
        for each in (name, _ON_IMPORT) if name else names:
            for definition in names.get(each, ()):
                if name or not definition.imported:
                    self._reach(module, definition)

    def _follow(self, definition: _Definition) -> None:
        module = self._reached[definition]
        if definition.imported and definition.imported not in self._sources:
            self._enter(*definition.imported.rpartition(".")[::2])
        for name, attribute in definition.names:
            self._enter(module, name)
            for each in self._names_in(module).get(name, ()):
                self._enter(each.imported, attribute)
        for attribute in definition.attributes - self._attributes:
            self._attributes.add(attribute)
            for place in self._unnamed.pop(attribute, ()):
                self._reach(*place)
        called_by_a_library = any(self._is_foreign(module, base) for base in definition.bases)
        for name, member in definition.members:
            if called_by_a_library or name.startswith("__") or name in self._attributes:
                self._reach(module, member)
            else:
                self._unnamed[name].append((module, member))

    def _is_foreign(self, module: str, name: str) -> bool:
        """Whether this class is a library's, or derives from one."""
        if name in _PLAIN_BASES or not (found := self._names_in(module).get(name)):
            return name not in _PLAIN_BASES
        if found[0].imported:
            return self._is_foreign(*found[0].imported.rpartition(".")[::2])
        return any(self._is_foreign(module, base) for base in found[0].bases)


def reached_from(root: str, sources: Sources, unused: str = "") -> dict[str, str]:
    """For each module, a digest of those of its definitions that the module `root` can reach.

    A step's module is entered at its function `job`. No way leads through the packages `unused`.
    """
    used = (name for name in sources if not name.startswith(tuple(unused.split())))
    return _Search({name: sources[name] for name in used if not _BOOKKEEPING.match(name)})(root)


def module_name(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


@cache
def _files() -> dict[str, Stat]:
    paths = glob.glob(f"{glob.escape(str(PACKAGE))}/**/*.py", recursive=True)
    return {path: stat_of(path) for path in sorted(paths)}


@cache
def package_sources() -> Sources:
    return {module_name(path): path.read_bytes() for path in map(Path, _files())}


@cache
def _package_digest() -> str:
    texts = [sys.version.encode(), *package_sources().values()]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


@cache
def code_of(root: str, unused: str = "") -> dict[str, str]:
    """`reached_from`, for the source as it is now. Parsing is slow, so the answer is stored."""
    path = cache_folder("code") / _package_digest() / f"{root}-{unused}"
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_bytes()))
    digests = reached_from(root, package_sources(), unused)
    with suppress(OSError):
        write_text(path, json.dumps(digests))
    return digests


def read_the_source_again() -> None:
    before = _files()
    _files.cache_clear()
    if _files() != before:
        for each in (package_sources, _package_digest, code_of):
            each.cache_clear()
