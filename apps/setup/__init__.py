"""The first start: making the admin, then the steps to a first rule."""
