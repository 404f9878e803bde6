"""Write docs/api.md from the docstrings."""

import inspect
from pathlib import Path

import natim
import natim.plot

PAGE = Path(__file__).with_name("api.md")


def signature(function):
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values()]
    return str(whole.replace(parameters=bare, return_annotation=whole.empty))


def entry(name, thing, depth):
    summary, _, details = inspect.getdoc(thing).partition("\n\n")
    call = name + signature(thing) if inspect.isfunction(thing) else ""
    body = "\n\n".join(filter(None, [call, details]))
    yield f"{'#' * depth} {name}\n\n{summary}" + (f"\n\n```text\n{body}\n```" if body else "")
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        if inspect.isfunction(member) and member.__doc__ and not key.startswith("_"):
            yield from entry(f"{name}.{key}", member, depth + 1)


def page():
    things = {name: getattr(natim, name) for name in natim.__all__}
    things |= {f"plot.{name}": getattr(natim.plot, name) for name in natim.plot.__all__}
    parts = ["# API reference", "[These rules](arrays.md) hold for every function."]
    for title, classes in (("Functions", False), ("Results", True)):
        names = [name for name, thing in things.items() if inspect.isclass(thing) == classes]
        links = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
        parts += [f"## {title}", links]
        parts += [text for name in names for text in entry(name, things[name], 3)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
