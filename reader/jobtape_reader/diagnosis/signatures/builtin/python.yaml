- id: python-module-missing
  category: missing-dependency
  pattern: 'No module named ''?(?P<module>[\w.]+)'
  meaning: Python could not import {module}.
  remedy: Install the package that provides {module} in the image, or add its folder to PYTHONPATH.
  sample: "ModuleNotFoundError: No module named 'flash_attn'"
  source: CPython, Lib/importlib/_bootstrap.py
