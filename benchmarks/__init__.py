"""Times a real `reviewhub serve` over HTTP. docs/benchmarks.md describes the method."""
