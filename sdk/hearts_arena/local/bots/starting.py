"""This module starts the right kind of process for a bot. It imports protobuf and gRPC only for one that needs them."""

from collections.abc import Mapping

from hearts_arena.local.bots.process import BotProcess, Entry
from hearts_arena.local.bots.python import PythonProcess
from hearts_arena.local.messages import Load


def start_bot(load: Load, tables: int, environment: Mapping[str, str], entry: Entry | None = None) -> BotProcess:
    """This function starts a bot that will answer prompts. `environment` has defaults for a Python bot's variables."""
    source = load.source
    if source is None or not source.is_command:
        return PythonProcess(load, environment)
    if source.manifest.uses_lines:
        from hearts_arena.local.bots.lines import LineProcess

        return LineProcess(source, entry)
    from hearts_arena.local.bots.grpc_client import GrpcProcess

    return GrpcProcess(source, tables, entry)
