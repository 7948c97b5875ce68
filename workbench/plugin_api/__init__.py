"""Everything that a plugin may import; docs/plugins.md describes it. Each name loads on first use."""

from workbench.plugin_api.registry import API_VERSION, Registry

__all__ = ["API_VERSION", "Registry"]
