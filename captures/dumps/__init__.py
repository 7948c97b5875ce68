"""Hex dumps and RegMonitor polls, read from text.

A dump that holds tasks is read as a Program of kind "text-dump", any other as a ByteDump, and polls as
Snapshots.
"""

from captures.dumps.byte_dump import ByteDump
from captures.dumps.order import AmbiguousByteOrder
from captures.dumps.read import READERS, dump_of
from captures.dumps.snapshots import Snapshots
from captures.dumps.write import write_dump

__all__ = ["READERS", "AmbiguousByteOrder", "ByteDump", "Snapshots", "dump_of", "write_dump"]
