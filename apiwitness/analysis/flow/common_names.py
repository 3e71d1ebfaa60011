"""Attribute names that the objects of any Python program have, whatever libraries it uses."""

import collections
import concurrent.futures
import datetime
import decimal
import io
import logging
import pathlib
import re
import socket
import subprocess
import threading
import urllib.parse

_TYPES = (
    *(str, bytes, int, float, complex, list, dict, set, memoryview, slice, property, OSError),
    *(collections.Counter, collections.OrderedDict, collections.deque, concurrent.futures.Future),
    *(datetime.datetime, datetime.timedelta, decimal.Decimal, io.StringIO, io.TextIOWrapper),
    *(logging.Logger, logging.Handler, pathlib.Path, re.Pattern, re.Match, socket.socket),
    *(subprocess.Popen, threading.Thread, threading.Event, urllib.parse.ParseResult),
)
COMMON_NAMES = frozenset(name for cls in _TYPES for name in dir(cls))
