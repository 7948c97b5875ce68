"""What the workbench does for plugins. They get these names from `workbench.plugin_api`."""
