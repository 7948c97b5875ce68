"""One folder a feature, each with an `install(context)` that `workbench.ui.feature_list` names."""
