"""This module gathers the services with which the staff run a contest, for gRPC and for the site alike."""

from dataclasses import dataclass

from hearts_server.services.finals import FinalsAdmin
from hearts_server.services.grades import Grades
from hearts_server.services.ladders import LadderAdmin
from hearts_server.services.people import People
from hearts_server.services.progress import Progress
from hearts_server.services.removing import Removing
from hearts_server.services.rosters import Rosters
from hearts_server.services.staff import Staffing


@dataclass(frozen=True)
class Contest:
    ladders: LadderAdmin
    people: People
    rosters: Rosters
    staffing: Staffing
    progress: Progress
    finals: FinalsAdmin
    grades: Grades
    removing: Removing
