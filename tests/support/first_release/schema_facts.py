"""Flattens the JSON Schema into what a reader of the JSON relies on, wherever the schema defines it."""

from collections.abc import Iterator


def _walk(node: dict, path: str, definitions: dict) -> Iterator[tuple[str, str]]:
    if "$ref" in node:
        yield from _walk(definitions[node["$ref"].removeprefix("#/$defs/")], path, definitions)
    types = node.get("type", [])
    for name in [types] if isinstance(types, str) else types:
        yield path, name
    for value in [node["const"]] if "const" in node else node.get("enum", []):
        yield path, "null" if value is None else f"={value}"
    for name in node.get("required", []):
        yield f"{path}.{name}", "required"
    for name, field in node.get("properties", {}).items():
        yield from _walk(field, f"{path}.{name}", definitions)
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(node.get(key), dict):
            yield from _walk(node[key], path + suffix, definitions)
    for choice in [*node.get("anyOf", []), *node.get("oneOf", [])]:
        yield from _walk(choice, path, definitions)
    for kind in node.get("allOf", []):
        yield from _walk(kind["then"], kind["if"]["properties"]["kind"]["const"], definitions)


def schema_facts(schema: dict) -> set[tuple[str, str]]:
    """Pairs of a field's path and one of: a type, `=` and an allowed value, or `required`."""
    return set(_walk(schema, "", schema["$defs"]))
