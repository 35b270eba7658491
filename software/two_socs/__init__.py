"""Two VexRiscv SoCs that use each other's memory: the example that `make soc` runs."""
