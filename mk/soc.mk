.PHONY: soc riscv

soc: simulator riscv python-tools ## Run firmware on two LiteX SoCs that share memory over a link
	$(FLOW).soc $(SEED_OPTION) $(SOC_OPTIONS)

riscv:
	@scripts/setup.sh $@
