"""A table's place in the warehouse's design: its layer, its shape, and its keys to dimensions."""
