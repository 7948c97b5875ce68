"""Built-in analyses, written only against `workbench.plugin_api`."""
