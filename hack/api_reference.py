"""Prints docs/api.md from the CRDs. `./dev format` runs it, and a test keeps the page current."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

CRDS = Path(__file__).resolve().parents[1] / "crds"
INTRODUCTION = """\
# API reference

<!-- Written by `./dev format` from the CRDs. Change those, and not this page. -->

The group is `taskworker.dev`, and the version `v1alpha1`. `kubectl explain` shows the same text.
[Tasks](tasks.md), [placement](placement.md) and [settlement](settlement.md) say how the fields work
together. In a path, `[]` is an element of a list and `*` any key of a map.
"""


def type_of(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("x-kubernetes-int-or-string"):
        return "integer or string"
    if schema.get("format") == "date-time":
        return "time"
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    return "map" if "additionalProperties" in schema else str(schema.get("type", "any"))


def rows(path: str, schema: Schema, required: bool, seen: dict[int, str]) -> Iterator[str]:
    """An object that the CRD repeats by an anchor has its fields listed once."""
    text = schema.get("description", "").replace("|", r"\|")
    inner, inner_path = (schema["items"], f"{path}[]") if "items" in schema else (schema, path)
    children = dict(inner.get("properties", {}))
    if "additionalProperties" in inner:
        children["*"] = inner["additionalProperties"]
    if children and (first := seen.setdefault(id(schema), path)) != path:
        text, children = f"{text} As `{first}`.", {}

    yield f"| `{path}` | {type_of(schema)} | {'**Required.** ' if required else ''}{text} |"
    for name, child in children.items():
        yield from rows(f"{inner_path}.{name}", child, name in inner.get("required", []), seen)


def section(crd: Schema) -> Iterator[str]:
    names, [version] = crd["names"], crd["versions"]
    schema = version["schema"]["openAPIV3Schema"]
    called = ", ".join(f"`{each}`" for each in [names["plural"], *names.get("shortNames", [])])
    facts = f"{called}. {'Namespaced' if crd['scope'] == 'Namespaced' else 'Cluster-scoped'}."
    if selectable := [f"`{each['jsonPath'][1:]}`" for each in version.get("selectableFields", [])]:
        facts += f" Field selectors: {', '.join(selectable)}."
    yield from (f"## {names['kind']}", "", schema["description"], "", facts)

    seen: dict[int, str] = {}
    for part in "spec", "status":
        if part in schema["properties"]:
            yield from ("", "| Field | Type | Meaning |", "|---|---|---|")
            yield from rows(
                part, schema["properties"][part], part in schema.get("required", []), seen
            )


def reference() -> str:
    files = sorted(CRDS.glob("*.yaml"))
    objects = (each for file in files for each in yaml.safe_load_all(file.read_text()))
    crds = [each["spec"] for each in objects if each["kind"] == "CustomResourceDefinition"]
    crds.sort(key=lambda crd: crd["names"]["kind"] != "TaskWorker")
    return "\n".join([INTRODUCTION, *("\n".join(section(crd)) + "\n" for crd in crds)])


if __name__ == "__main__":
    sys.stdout.write(reference())
