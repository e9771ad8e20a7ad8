"""Which files of a crate import each other, with re-exports followed to where a name is defined."""

import re
from pathlib import Path

USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:$])(?:crate|super)(?:::\w+)+")


def code_of(file):
    text = re.sub(r"^\s*//.*", "", file.read_text(), flags=re.MULTILINE)
    return re.split(r"^#\[cfg\(test\)\]\nmod \w+ \{", text, flags=re.MULTILINE)[0]


def paths_in(tree):
    """`a::{b, c::{d as e}}` gives `a::b` and `a::c::d as e`."""
    innermost = re.compile(r"([\w:]*)\{([^{}]*)\}")
    while "{" in tree:
        tree = innermost.sub(
            lambda found: ",".join(
                found[1] + it.strip() for it in found[2].split(",") if it.strip()
            ),
            tree,
        )
    return [path.strip().removesuffix("::self") for path in tree.split(",")]


class Crate:
    def __init__(self, source: Path):
        self.files = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if "tests" not in parts:
                self.files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file

    def uses(self, module):
        for public, tree in USE.findall(code_of(self.files[module])):
            for path in paths_in(tree):
                yield bool(public), path.split(" as ")[0].split("::"), re.split("::| as ", path)[-1]

    def home_of(self, module, path):
        """The module that defines what `path` names in `module`, or None if another crate does."""
        first, *rest = path
        if first in ("crate", "self", "super"):
            inner = {"crate": (), "self": module, "super": module[:-1]}[first]
        elif (*module, first) in self.files:
            inner = (*module, first)
        else:
            return None
        if not rest:
            return inner
        if rest[0] == "super" or (*inner, rest[0]) in self.files:
            return self.home_of(inner, rest)
        origin = next((of for _, of, name in self.uses(inner) if name == rest[0]), None)
        return self.home_of(inner, origin + rest[1:]) if origin else inner

    def imports(self, module):
        code = USE.sub("", code_of(self.files[module]))
        paths = [path.split("::") for path in PATH.findall(code)]
        paths += [
            path
            for public, path, name in self.uses(module)
            if re.search(rf"\b{re.escape(name)}\b", code) or not public
        ]
        children = [it[-1] for it in self.files if it and it[:-1] == module]
        paths += [
            [it, name] for it in children for name in re.findall(rf"(?<![\w:]){it}::(\w+)", code)
        ]
        return {self.home_of(module, path) for path in paths} - {None, module}

    def circles(self):
        reach = {module: self.imports(module) for module in self.files}
        for middle in reach:
            for reached in reach.values():
                if middle in reached:
                    reached |= reach[middle]
        groups = {frozenset(it for it in reach[one] if one in reach[it]) for one in reach}
        return sorted(sorted(str(self.files[it]) for it in group) for group in groups if group)


def circles(root: Path):
    sources = [it.parent for it in [*root.glob("*/src/lib.rs"), *root.glob("*/*/src/lib.rs")]]
    return [circle for source in sorted(sources) for circle in Crate(source).circles()]


if __name__ == "__main__":
    for circle in circles(Path()):
        print(len(circle), *circle)
