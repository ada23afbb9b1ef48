"""Each module here has `measure(context) -> Timings`, and is found by its name."""
