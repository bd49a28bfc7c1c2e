"""Speed and memory: `python -m benchmarks`. The method and figures are in docs/performance.md."""
