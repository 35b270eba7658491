.PHONY: formal abc

formal: python-tools abc ## Prove the properties in the Verilog with SymbiYosys
	$(FLOW).formal $(ONLY)

abc:
	@scripts/setup.sh $@
