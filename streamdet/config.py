"""Reading a YAML config file."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from streamdet.errors import StreamdetError

MAX_CONFIG_BYTES = 1 << 20

_PASTED_SPACES = re.compile(r"(?m)(?:^|(?<=[:,]))(?:[ \xa0]|-(?=[ \xa0]))+")  # web pages give no-break ones


class _Loader(yaml.SafeLoader):
    """Leaves numbers as text, since YAML 1.1 takes 010 for 8 and 1e-2 for a word."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":bool", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # nested ones unfold to any size
            raise yaml.MarkedYAMLError(problem="aliases are not read", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if (name := key.value.replace("-", "_")) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return mapping


def read_config(path: Path) -> dict[str, Any]:
    """Its top-level keys and their values. No error quotes the file's text."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES:
            raise StreamdetError(f"it is larger than {MAX_CONFIG_BYTES >> 20} MB")
        decoded = text.decode(json.detect_encoding(text))
        fields = yaml.load(_PASTED_SPACES.sub(lambda spaces: spaces[0].replace("\xa0", " "), decoded), _Loader)
    except OSError as error:
        raise StreamdetError(error.strerror or str(error)) from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        mark = error.problem_mark or error.context_mark
        problem = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise StreamdetError(f"line {mark.line + 1 if mark else 1}: {problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise StreamdetError("it is not YAML text; save it as UTF-8") from None
    if not isinstance(fields, dict | None):
        raise StreamdetError("it must be lines of `name: value`, with a space after the colon")
    return fields or {}
