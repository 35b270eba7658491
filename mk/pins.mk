.PHONY: pins

pins: icarus python-tools ## Build the PHY for plain I/O in each technology, and run its long simulations
	$(FLOW).pins
	.tools/bin/pytest tests/pins/long_runs.py --junitxml target/pins/long_runs.xml
	$(FLOW).pins --searches target/pins/long_runs.xml
