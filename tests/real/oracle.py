"""Runs inside a release's environment: makes up calls, or tries them on the interpreter.

It shares no code with apiwitness. A call is really made, and stopped as the callee's body starts.
"""

import importlib
import inspect
import json
import pkgutil
import random
import re
import sys
import warnings

BINDING_ERROR = re.compile(
    r"unexpected keyword|missing \d+ required|positional|multiple values|takes no arguments|abstract"
)


class Entered(BaseException):
    pass


class Argument:
    def __init__(self, name):
        self.name = name


def callables(root):
    """(module, name, method) for each public function, class and plain method written in Python."""
    walked = pkgutil.walk_packages(
        importlib.import_module(root).__path__, f"{root}.", lambda _: None
    )
    seen = set()
    for module_name in [root, *(module.name for module in walked if "._" not in module.name)]:
        try:
            module = importlib.import_module(module_name)
        except Exception:
            continue
        for name, value in sorted(vars(module).items()):
            is_own = (
                inspect.isclass(value) or inspect.isfunction(value)
            ) and value.__module__.startswith(root)
            if name[0] != "_" and is_own and id(value) not in seen:
                seen.add(id(value))
                yield module_name, name, None
                for method, member in sorted(vars(value).items()) if inspect.isclass(value) else ():
                    if method[0] != "_" and inspect.isfunction(member):
                        yield module_name, name, method


def find(module, name, method):
    value = getattr(importlib.import_module(module), name)
    return getattr(value, method) if method else value


def body_of(target):
    return inspect.unwrap(target.__init__ if inspect.isclass(target) else target)


def signatures(root):
    found = []
    for place in callables(root):
        target = find(*place)
        if inspect.isfunction(body_of(target)):
            parameters = list(inspect.signature(body_of(target)).parameters.values())[
                bool(place[2] or inspect.isclass(target)) :
            ]
            found.append(
                [
                    place,
                    [
                        [p.name, p.kind.name, p.default is p.empty]
                        for p in parameters
                        if "VAR" not in p.kind.name
                    ],
                ]
            )
    return found


def make_call(parameters, chance: random.Random):
    slots = [name for name, kind, _ in parameters if kind != "KEYWORD_ONLY"]
    positional = chance.randint(0, min(len(slots), 6))
    keywords = [
        name for name, _, required in parameters[positional:] if required or chance.random() < 0.3
    ]
    return positional, keywords


def attempt(place, positional, keywords):
    """The parameter that each positional argument reaches, or None if the call fails."""
    try:
        target = find(*place)
    except (ImportError, AttributeError):
        return None
    if not callable(target):
        return None
    body = body_of(target)
    code = getattr(body, "__code__", None)
    arguments = [Argument(at) for at in range(positional)]
    is_method = place[2] and inspect.isfunction(
        inspect.getattr_static(find(*place[:2], None), place[2])
    )
    reached = {}

    def watch(frame, event, _):
        if event == "call" and frame.f_code is code:
            reached.update(
                {
                    value.name: name
                    for name, value in frame.f_locals.items()
                    if type(value) is Argument
                }
            )
            # What `**kwargs` holds may yet be refused further on, so such a call runs on.
            if not any(keyword not in frame.f_locals for keyword in keywords):
                raise Entered

    sys.setprofile(watch)
    try:
        result = target(
            *[Argument("self")] * bool(is_method),
            *arguments,
            **{name: Argument(name) for name in keywords},
        )
        if inspect.iscoroutine(result) or inspect.isgenerator(result):
            result.send(None)
    except TypeError as error:
        if BINDING_ERROR.search(str(error)):
            return None
    except BaseException:  # the arguments were accepted, which is all that is asked
        pass
    finally:
        sys.setprofile(None)
    return {
        "bound": [reached.get(at) for at in range(positional)],
        "names": code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else [],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    request_file, result_file = sys.argv[1:]
    with open(request_file) as stream:
        request = json.load(stream)
    answer = (
        signatures(request) if isinstance(request, str) else [attempt(*call) for call in request]
    )
    with open(result_file, "w") as stream:
        json.dump(answer, stream)
