"""Run each as `python -m benchmarks.NAME`, on idle cores. docs/performance.md has the results and the methods."""
