import sys

# The soak reads /proc, and uses prlimit and mount namespaces.
collect_ignore = [] if sys.platform == "linux" else ["test_soak.py"]
