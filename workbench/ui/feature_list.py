"""The features that a window has, in the order of installing. Add a new one to both lists."""

from workbench.ui.features.appearance.install import install as appearance
from workbench.ui.features.bisect.install import install as bisect
from workbench.ui.features.building.install import install as building
from workbench.ui.features.captures.install import install as captures
from workbench.ui.features.compare.install import install as compare
from workbench.ui.features.console.install import install as console
from workbench.ui.features.coreml.install import install as coreml
from workbench.ui.features.dumps.install import install as dumps
from workbench.ui.features.editing.install import install as editing
from workbench.ui.features.explain.install import install as explain
from workbench.ui.features.files.install import install as files
from workbench.ui.features.help.install import install as help_menu
from workbench.ui.features.inspector.install import install as inspector
from workbench.ui.features.navigation.install import install as navigation
from workbench.ui.features.notebook.install import install as notebook
from workbench.ui.features.plugins.install import install as plugins
from workbench.ui.features.problems.install import install as problems
from workbench.ui.features.program.install import install as program
from workbench.ui.features.recording.install import install as recording
from workbench.ui.features.replay.install import install as replay
from workbench.ui.features.saving.install import install as saving
from workbench.ui.features.session.install import install as session
from workbench.ui.features.stepping.install import install as stepping
from workbench.ui.features.sweep.install import install as sweep
from workbench.ui.features.targets.install import install as targets
from workbench.ui.features.trace.install import install as trace
from workbench.ui.features.trace_compare.install import install as trace_compare
from workbench.ui.features.weights.install import install as weights

FEATURES = {
    "appearance": appearance,
    "building": building,
    "bisect": bisect,
    "captures": captures,
    "compare": compare,
    "console": console,
    "coreml": coreml,
    "dumps": dumps,
    "editing": editing,
    "explain": explain,
    "files": files,
    "help": help_menu,
    "inspector": inspector,
    "navigation": navigation,
    "notebook": notebook,
    "plugins": plugins,
    "problems": problems,
    "program": program,
    "recording": recording,
    "replay": replay,
    "saving": saving,
    "session": session,
    "stepping": stepping,
    "sweep": sweep,
    "targets": targets,
    "trace": trace,
    "trace_compare": trace_compare,
    "weights": weights,
}
