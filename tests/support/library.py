"""Two releases of a small library, which differ in every way that `check` looks for."""

from .wheels import repack

COMMON = """
import abc, enum, warnings
from typing import Literal
from pydantic import BaseModel
from . import tools

class Reply:
    def __init__(self):
        self.text = ""
class Field:
    def __init__(self, *, default=None{missing}): ...
class Integer(Field):
    def __init__(self, *, strict=False, **kwargs):
        super().__init__(**kwargs)
def anything(**options):
    return options
class Mode(enum.Enum):
    ASK = "ask"
    {bypass}
class Config(BaseModel):
    max_iters: int = 20
    role: Literal[{roles}] = "user"
class Store(abc.ABC):
    @abc.abstractmethod
    def get(self): ...
    {store}
class Model: ...
class Remote(Model):
    url = ""
class Agent:
    def __init__(self, name, {parameters}):
        self.config = Config()
        {memory}
    def __enter__(self):
        return self
    def __exit__(self, *error): ...
    async def reply(self, message) -> Reply:
        return Reply()
    {asynchronous}def count(self) -> int:
        return 1
    def {hook}(self): ...
def make() -> Agent:
    return Agent("a")
def connect(host, {user}password=None): ...
def start():
    {warning}
"""
OLD = {
    "lib/__init__.py": '__version__ = "1.0"\n'
    + COMMON.format(
        missing=", missing=None",
        bypass='BYPASS = "bypass"',
        roles='"user", "tool"',
        store="",
        parameters="verbose=False, *, proxies=None",
        memory="self.memory = []",
        asynchronous="",
        hook="on_start",
        user="",
        warning="pass",
    )
    + "class OldAgent: ...\nclass Redis: ...\ndef load(path): ...\ndef send(*, timeout=1): ...",
    "lib/tools.py": "",
    "lib/contrib.py": "def fix(): ...",
    "lib/extra.py": "import not_installed\nclass Fancy: ...",
}
NEW = {
    "lib/__init__.py": '__version__ = "2.0"\n'
    + COMMON.format(
        missing="",
        bypass="",
        roles='"user"',
        store="@abc.abstractmethod\n    def close(self): ...",
        parameters="*, verbose=False, proxy=None",
        memory="",
        asynchronous="async ",
        hook="on_begin",
        user="user=None, ",
        warning='warnings.warn("use run()", DeprecationWarning)',
    )
    + "class ExcelParser:\n    def parse(self, **options): return options\ndef load(path, encoding): ...\ndef send(**options):\n    return options",
    "lib/tools.py": "class Redis: ...",
    "lib/extra.py": "import not_installed\nclass Fancy: ...",
}


def stock(project):
    project.share_compilations()
    repack(project.wheels, "pydantic")
    for version, files in (("1.0", OLD), ("2.0", NEW)):
        project.wheel("lib", version, files, requires=["pydantic"])
    return project
