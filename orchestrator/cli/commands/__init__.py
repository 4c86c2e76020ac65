"""One module for each command or group of commands. `cli/__init__.py` says how to add one."""
