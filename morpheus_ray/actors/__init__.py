"""Thin Ray shells. Import from the modules: `local_ray` has to set Ray's variables before anything imports it."""
