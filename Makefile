PYTHON ?= python3
BIN := .venv/bin

# Without bytecode files, every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test pytest lint docs demo bench clean

test: .venv/ready
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

# A file stays in one process, so that its servers start once. tests/conftest.py sets the order.
pytest: .venv/ready
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

docs: .venv/ready
	$(BIN)/python tools/make_docs.py

demo: .venv/ready
	$(BIN)/sitemapkit demo

bench: .venv/ready
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv sitemapkit-demo

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
