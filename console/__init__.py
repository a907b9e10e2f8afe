import gc

__version__ = "0.2.0"

gc.set_threshold(50_000)  # imports, migrations and pages make many objects, and few are left as garbage
