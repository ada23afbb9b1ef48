"""Reading, splitting, searching and comparing source text. Offsets count code points."""
