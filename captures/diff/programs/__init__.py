"""How two programs differ."""
