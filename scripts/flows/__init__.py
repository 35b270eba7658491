"""The flows behind the Makefile's targets, one module each, and what they share."""
