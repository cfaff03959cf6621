PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/priorwatch demo $(ARGS)

# The tests start the daemon some hundreds of times, and Python may have been told to keep no bytecode.
# Those with a broker mostly wait, so three workers suit two cores.
test: .venv-test/installed
	.venv-test/bin/python -m compileall -q src
	.venv-test/bin/pytest --numprocesses 3 $(ARGS)

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy

# Each job has an environment of its own, with the extra of the same name.
.venv-%/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
