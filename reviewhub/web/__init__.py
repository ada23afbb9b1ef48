"""Pages. A view reads its input, calls one action or query, and renders."""
