.PHONY: formal test-proofs abc

formal: python-tools abc ## Prove the design's properties with SymbiYosys
	$(FLOW).formal $(ONLY)

test-proofs: python-tools abc
	$(FLOW).formal --quick --jobs 1

abc:
	@scripts/setup.sh $@
