"""A trace: columns for all its events at once, and an object for the one being looked at."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import Bases, find_bases
from captures.trace.changes import ChangedBits, find_changes
from captures.trace.columns import (
    NONE,
    VIRTUAL,
    WIDE,
    WRITE,
    Columns,
    Flags,
    Indexes,
    batches,
    gather,
)
from captures.trace.lines import Lines, Log
from captures.trace.outcomes import LoggedSubmit
from captures.trace.places import Places, find_places
from captures.trace.submits import Pushes
from decoders.fields.field import Field, Register, RegisterKey
from decoders.fields.table import FieldTable, builtin_table
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain

_SHORT = 1 << 12  # events


@dataclass(frozen=True)
class Event:
    """One access to one register. An 8-byte access is two events, low half first."""

    index: int
    op: str  # "read" or "write"
    width: int  # bytes
    address: int | None  # physical inside the ANE; None if the log gave only a name, and not one of the ANE's
    value: int
    name: str | None
    block: str
    register: Register | None  # None outside the ANE
    place: int
    line: int  # counted from 1
    time: float | None = None  # seconds
    cpu: int | None = None
    pc: int | None = None
    caller: str | None = None  # as ftrace gives it: `outer+0x18 -> inner+0x40`
    virtual_address: int | None = None
    wide: bool = False
    task: int | None = None  # in a program
    key: RegisterKey | None = None  # where it is, named or not; None if the log gave only a name
    device: str | None = None  # the log's own label, such as `ane[0]`

    @property
    def label(self) -> str:
        """The register's name, or else its address."""
        return self.name or f"{self.address:#x}"

    @property
    def fields(self) -> list[Field]:
        """The register's fields that this access covers."""
        fields = self.register.fields if self.register else ()
        return [field for field in fields if field.lsb + field.width <= 8 * self.width]


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """A sequence of register accesses. It never changes; what follows from it is worked out on demand."""

    name: str
    columns: Columns
    lines: Lines
    table: FieldTable = field(default_factory=builtin_table)
    given_base: int | None = None
    chain: Chain | None = None  # of a program
    recorded_submits: tuple[LoggedSubmit, ...] = ()  # of a recording
    damage: tuple[str, ...] = ()  # why part of the file could not be read
    partial: bool = False  # the start of a log that is still loading
    log_bytes: int = 0  # how much of its file it was read from, if that is a plain log, which could grow
    followed: bool = False  # a log that may get longer
    notices: tuple[str, ...] = ()  # warnings about the file, and not about its lines

    def __repr__(self) -> str:
        return f"<Trace {self.name!r}: {self.format}, {len(self):,} events>"

    def __len__(self) -> int:
        return len(self.columns.site)

    def __getitem__(self, index: int) -> Event:
        index = range(len(self))[index]
        columns, places = self.columns, self.places
        logged, pc, _, caller, device, cpu, width, flags = columns.sites[columns.site[index]].item()
        place = int(places.of_site[columns.site[index]])
        time = math.nan if columns.time is None else float(columns.time[index])
        return Event(
            index=index,
            op="write" if flags & WRITE else "read",
            width=width,
            address=int(places.address[place]) if places.logged_name[place] == NONE else None,
            value=int(columns.value[index]),
            name=places.name(place),
            block=places.block(place),
            register=places.register(place),
            place=place,
            line=int(columns.line[index]) + 1,
            time=None if math.isnan(time) else time,
            cpu=None if cpu == NONE else cpu,
            pc=pc or None,
            caller=None if caller == NONE else columns.strings[caller],
            virtual_address=logged if flags & VIRTUAL else None,
            wide=bool(flags & WIDE),
            task=int(self.task_starts.searchsorted(index, "right")) - 1 if self.in_program else None,
            key=places.key(place),
            device=None if device == NONE else columns.strings[device],
        )

    @property
    def format(self) -> str:
        return self.columns.format

    @property
    def synthetic(self) -> bool:
        return self.columns.synthetic

    @property
    def growing(self) -> bool:
        """Whether more events may come."""
        return self.partial or self.followed

    @property
    def in_program(self) -> bool:
        return self.chain is not None

    @property
    def generation(self) -> str:
        return "H13" if self.chain is None else self.chain.generation.name

    @cached_property
    def task_starts(self) -> Indexes:
        """Each task's first event. Empty for a log."""
        return self.columns.notes["event"][: 0 if self.chain is None else None].astype(np.int64)

    @property
    def reads(self) -> int:
        """As logged: an 8-byte access counts once. So it does in `writes`."""
        return self.columns.reads

    @property
    def writes(self) -> int:
        return self.columns.writes

    @property
    def unparsed_lines(self) -> int:
        return self.columns.unparsed_lines

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.notices + self.columns.warnings + (self.bases.warnings if self.bases else ())

    @cached_property
    def bases(self) -> Bases | None:
        """None for a program."""
        return None if self.in_program else find_bases(self.columns, self.given_base)

    @cached_property
    def places(self) -> Places:
        return find_places(self.columns, self.bases, self.table, self.generation)

    @cached_property
    def pushes(self) -> Pushes:
        """The submits that the log shows as register writes."""
        return Pushes(self.columns, self.lines, self.places, self.growing)

    @property
    def submits(self) -> Sequence[LoggedSubmit]:
        """Its pushes; without any, the submits that its messages report."""
        return self.recorded_submits if self.in_program else self.pushes or self.pushes.reports

    @property
    def value(self) -> NDArray[np.uint32]:
        return self.columns.value

    @cached_property
    def place(self) -> Indexes:
        """Each event's index in `places`."""
        return self.by_site(self.places.of_site.astype(np.min_scalar_type(len(self.places))))

    @cached_property
    def is_write(self) -> Flags:
        return self.by_site(self.columns.sites["flags"] & WRITE != 0)

    @property
    def changed_bits(self) -> NDArray[np.uint32]:
        """Where each value differs from the last one seen in its register; 0 at a register's first access."""
        return self._changes.bits

    @cached_property
    def _changes(self) -> ChangedBits:
        return find_changes(self.columns, self.places)

    @cached_property
    def _lineage(self) -> object:
        """Shared by the lengths of one log for as long as they name its events alike."""
        return object()

    def continues(self, earlier: Trace) -> bool:
        """Whether this is `earlier`, or that with more lines, so that what was found there holds here."""
        return self._lineage is earlier._lineage and len(self) >= len(earlier)

    def grown(self, log: Log, log_bytes: int) -> Trace:
        """The trace of the same log, which is longer now. Only the new events are looked at."""
        columns, lines = log
        trace, before = replace(self, columns=columns, lines=lines, log_bytes=log_bytes), self.columns
        bases, places = self.bases, self.places
        has_new_sites = len(columns.sites) != len(before.sites)
        has_new_clues = (columns.device_base, columns.m2_clue) != (before.device_base, before.m2_clue)
        # Known sites can still settle where the ANE is, so it is also looked for when the log has doubled.
        if has_new_sites or has_new_clues or len(self) < _SHORT or len(trace) ^ len(self) > len(self):
            bases = trace.bases
        assert bases is not None and self.bases is not None
        if (bases.physical, bases.virtual) != (self.bases.physical, self.bases.virtual):
            return trace
        if has_new_sites:
            places = find_places(columns, bases, self.table, self.generation)
            known = len(before.sites)
            if not np.array_equal(
                places.inside[places.of_site[:known]], self.places.inside[self.places.of_site]
            ):
                return trace  # a tracer has turned out to be the ANE's
        vars(trace).update(  # the cached properties
            bases=bases,
            places=places,
            pushes=Pushes(columns, lines, places, trace.growing, self.pushes),
            _changes=find_changes(columns, places, self._changes),
            _lineage=self._lineage,
        )
        return trace

    def state_at(self, index: int, progress: Progress = no_progress) -> Indexes:
        """For each place, its last access up to and including an event; -1 if it has had none."""
        if index == len(self) - 1:
            return self._changes.last
        last = np.full(len(self.places), -1, np.int64)
        for part in batches(index + 1):
            progress(part.start, index + 1)
            last[self.places.of_site.take(self.columns.site[part])] = np.arange(part.start, part.stop)
        return last

    def by_site(self, table: NDArray[Any]) -> NDArray[Any]:
        """A column for the events from one for the sites, such as `columns.sites["pc"]`."""
        return gather(table, self.columns.site)

    def accesses(self, place: int, first: int = 0) -> Indexes:
        """Every event at one register, from event `first` on."""
        return first + np.flatnonzero(gather(self.places.of_site == place, self.columns.site[first:]))

    def neighbour(self, index: int, step: int, differing: int = 0) -> int | None:
        """The next (1) or previous (-1) access to an event's register, differing in these bits if any."""
        for part in batches(len(self) - index - 1 if step > 0 else index):
            events = index + step * (np.arange(part.start, part.stop) + 1)
            events = events[self.place[events] == self.place[index]]
            if differing:
                events = events[(self.value[events] ^ self.value[index]) & differing != 0]
            if len(events):
                return int(events[0])
        return None

    def original_line(self, index: int) -> str:
        """The line of the log that an event came from."""
        return self.lines.line(int(self.columns.line[index]))

    def with_table(self, table: FieldTable) -> Trace:
        return replace(self, table=table)

    def with_base(self, base: int | None) -> Trace:
        """None finds the base unaided."""
        return replace(self, given_base=base)
