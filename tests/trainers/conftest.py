import os

# These need the environment that `make test-trainers` installs.
collect_ignore_glob = [] if "TRAINERS_PYTHON" in os.environ else ["test_*.py"]
