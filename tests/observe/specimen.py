"""Starts the program in specimen.cpp."""

import os
from unittest import mock

from running_server import Server


def start_specimen() -> Server:
    with mock.patch.dict(os.environ, HEDDLE_SERVER=os.environ["HEDDLE_SPECIMEN"]):
        return Server()
