"""Bytes to meaning and back: field tables, containers, task chains, patches and the builder."""
