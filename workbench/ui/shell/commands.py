"""The commands that messages name, and the action that does each in the window.

A message says `anewb convert` once, for the terminal and the window alike, and the window adds the button.
"""

ACTION_OF_COMMAND = {
    "anewb bisect": "bisect.chain",
    "anewb compile": "coreml.compile",
    "anewb convert": "file.export_anec",
    "anewb edit --shape": "edit.reshape",
    "anewb edit --task N --weights": "weights.import",
    "anewb new": "file.new",
    "anewb show": "file.open",
    "anewb vary": "coreml.vary",
    "anewb doctor": "targets.test",
    "anewb export": "project.export",
    "anewb field": "fields.reference",
    "anewb import": "project.import",
    "anewb import --locate": "project.locate",
    "anewb note add": "notebook.comment",
    "anewb search": "notebook.search",
    "anewb target add": "targets.add",
}
