"""YAML as compilers write it: maps, lists and scalars, with every scalar left as text."""

from typing import Any

from launchcfg.model.errors import InputError

MAX_DEPTH = 32


def parse_plain_yaml(text: bytes, what: str) -> Any:
    """Build the first document from PyYAML's events.

    Its own loaders turn a kernel named `on` into True, follow aliases, and overflow the C stack on
    deep nesting.
    """
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    open_items: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.ScalarEvent):
                open_items[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                open_items.append([])
                if len(open_items) > MAX_DEPTH:
                    raise InputError(f"corrupt: {what} nests more than {MAX_DEPTH} deep")
            elif isinstance(event, yaml.SequenceEndEvent):
                items = open_items.pop()
                open_items[-1].append(items)
            elif isinstance(event, yaml.MappingEndEvent):
                items = open_items.pop()
                open_items[-1].append(dict(zip(items[::2], items[1::2], strict=True)))
            elif isinstance(event, yaml.AliasEvent):
                raise InputError(f"corrupt: {what} has a YAML alias")
            elif isinstance(event, yaml.DocumentEndEvent):
                return open_items[0][0]
    except (yaml.YAMLError, TypeError, UnicodeError):
        raise InputError(f"corrupt: {what} is not valid YAML") from None
    raise InputError(f"corrupt: {what} is empty")
