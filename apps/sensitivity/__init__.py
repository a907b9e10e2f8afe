"""Which columns are sensitive, and who may see which values."""
