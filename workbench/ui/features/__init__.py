"""One folder a feature, each with an `install(context)` that the window calls."""
