"""Speed and memory, as ratios measured side by side. Linux only. Run with `make bench`."""
