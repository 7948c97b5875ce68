"""The Help menu: samples, keys, and what this is."""

from functools import partial

from workbench.demo import SAMPLES
from workbench.ui.shell.context import Context
from workbench.ui.shell.samples import open_samples


def install(context: Context) -> None:
    def show_keys() -> None:
        from workbench.ui.features.help.dialogs import KeysDialog

        KeysDialog(context).show()

    def show_about() -> None:
        from workbench.ui.features.help.dialogs import AboutDialog

        AboutDialog(context).show()

    for sample in SAMPLES:
        context.add_action(
            f"sample.{sample.file_name}",
            sample.title,
            partial(open_samples, context, sample.file_name),
            menu="File/Open Sa&mple",
            group=5,
            tip=f"Synthetic. {sample.description}",
        )
    context.add_action(
        "help.keys", "&Keys", show_keys, menu="Help", tip="List the keyboard's shortcuts", shortcut="F1"
    )
    tip = "Show the version, the project file, and how far each chip generation is checked"
    about = context.add_action("help.about", "&About ANE Workbench", show_about, menu="Help", tip=tip)
    about.setMenuRole(about.MenuRole.AboutRole)
