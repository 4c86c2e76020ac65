import sys

# These files cannot be imported by an older Python.
_NEEDS = {"test_type_parameters.py": (3, 12), "test_lazy_annotations.py": (3, 14)}

collect_ignore = [name for name, version in _NEEDS.items() if sys.version_info < version]
