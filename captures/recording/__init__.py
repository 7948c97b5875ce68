"""Recordings: the submits of a Linux program, with their buffers, as `anewb record` captures them."""

from captures.recording.program import recorded_buffers, recorded_submit, saved_form
from captures.recording.recording import READER, Recording
from captures.recording.submits import RecordedSubmit

__all__ = ["READER", "RecordedSubmit", "Recording", "recorded_buffers", "recorded_submit", "saved_form"]
