"""The services through which people join, watch and organise."""

from hearts_server.ladder.arena import Arena
from hearts_server.rpc.admin import AdminService
from hearts_server.rpc.ladder import LadderService
from hearts_server.rpc.server import Service


def ladder_services(arena: Arena) -> list[Service]:
    return [LadderService(arena), AdminService(arena)]
