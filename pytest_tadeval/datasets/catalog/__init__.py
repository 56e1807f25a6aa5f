"""The public benchmarks: their names, downloads and cache."""
