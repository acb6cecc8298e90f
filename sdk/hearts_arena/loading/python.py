"""This module imports a Python bot, finds its class, and runs its `setup`."""

import inspect
import sys
from pathlib import Path
from types import ModuleType

from hearts_arena import house
from hearts_arena.bot import Bot
from hearts_arena.driver import Driver, authors_traceback
from hearts_arena.errors import UserError
from hearts_arena.loading.script import import_script, is_own_file
from hearts_arena.loading.source import HOUSE, BotSource
from hearts_arena.text import with_params


def load_bot(source: BotSource) -> Driver:
    """This function loads a bot.

    An author's bot takes over the process: its working folder, `sys.path` and `__main__`. So a process loads at most
    one. Each load of a house bot gives a separate class, which can have parameters of its own.
    """
    if source.sent_class is not None:
        from hearts_arena.loading.classes import receive  # cloudpickle takes a while to import.

        try:
            bot_class = receive(source.sent_class)
        except Exception as error:
            raise UserError(f"{source.name} could not be loaded in its own process:\n{_explain(error)}") from None
    elif source.script is None:
        base = getattr(house, source.name.removeprefix(HOUSE).capitalize())
        bot_class = type(base.__name__, (base,), {})
    else:
        try:
            module = import_script(source.script)
        except (Exception, SystemExit) as error:
            raise UserError(f"{source.script.name} could not be loaded:\n{_explain(error)}") from None
        bot_class = _bot_class(module, source.script)
    return set_up(bot_class, source)


def set_up(bot_class: type[Bot], source: BotSource) -> Driver:
    """This function checks the class of a source, and runs its `setup`."""
    if missing := _missing_method(bot_class):
        where = f"{source.script}: " * bool(source.script) + f"class {bot_class.__name__}{_line_of(bot_class)}"
        raise UserError(f"{where} needs a method `def {missing}:`")
    for name in ("setup", "pass_batch", "play_batch"):
        # They are given the class, whether or not the author remembered @classmethod.
        if inspect.isfunction(function := inspect.getattr_static(bot_class, name)):
            setattr(bot_class, name, classmethod(function))
    if source.params and inspect.getattr_static(bot_class, "setup") is vars(Bot)["setup"]:
        raise UserError(f"{source.name} was given parameters, but has no `setup(cls, params)` to take them")
    driver = Driver(bot_class)
    try:
        bot_class.setup(dict(source.params))
    except (Exception, SystemExit) as error:
        is_house = source.name.startswith(HOUSE) and source.is_house
        detail = f" {error}" if is_house else "\n" + authors_traceback(error).rstrip()
        raise UserError(f"the setup of {with_params(source.name, source.params)} failed:{detail}") from None
    return driver


def _missing_method(bot_class: type[Bot]) -> str:
    for method, batch in (("pass_cards", "pass_batch"), ("play", "play_batch")):
        if all(inspect.getattr_static(bot_class, name) is vars(Bot)[name] for name in (method, batch)):
            return f"{method}(self, view)"
    has_policy_bots_own = getattr(getattr(bot_class, "act", None), "__module__", "") == "hearts_arena.env.policy_bot"
    return "act(cls, observations, masks)" if has_policy_bots_own else ""


def _explain(error: BaseException) -> str:
    text = authors_traceback(error).rstrip()
    if isinstance(error, ModuleNotFoundError) and error.name and error.name.partition(".")[0] not in sys.modules:
        text += f"\nPut that module beside the bot, or install its package with: {sys.executable} -m pip install ..."
    return text


def _is_beside(cls: type, script: Path) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is not None and not cls.__module__.startswith("hearts_arena.") and is_own_file(file, script.parent)


def _bot_class(module: ModuleType, script: Path) -> type[Bot]:
    found = list(dict.fromkeys(v for v in vars(module).values() if inspect.isclass(v) and issubclass(v, Bot)))
    # A class that the file only imports counts when it defines none, and a base of another never does.
    own = [cls for cls in found if cls.__module__ == module.__name__]
    own = own or [cls for cls in found if _is_beside(cls, script)]
    leaves = [cls for cls in own if not any(other is not cls and issubclass(other, cls) for other in own)]
    if not leaves:
        raise UserError(f"{script} has no bot. It needs `from hearts_arena import Bot` and a `class MyBot(Bot):`")
    if len(leaves) > 1:
        names = " and ".join(f"{cls.__name__}{_line_of(cls)}" for cls in leaves)
        raise UserError(f"{script} has more than one Bot class, {names}. Keep one, or give each a file of its own")
    return leaves[0]


def _line_of(cls: type) -> str:
    try:
        return f" (line {inspect.getsourcelines(cls)[1]})"
    except (OSError, SyntaxError, TypeError, ValueError):
        return ""
