"""A run as plain arrays. `state` holds them and needs no simulator; `recorder` fills them from the built-in one."""
