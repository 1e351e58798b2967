"""The trusted base: exact terms, inference rules, the PSD test and the certificate file."""
