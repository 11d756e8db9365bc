PYTHON ?= python3
BIN := .venv/bin
STUBS_BIN := .venv-stubs/bin
STUBS_OUT ?= protos

.PHONY: install demo test lint bench stubs check-stubs

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/pip install --quiet --only-binary stormpy --editable ".[checker]" 2>.venv/storm.log || \
		echo "STORM could not be installed (.venv/storm.log says why). neuse will check with its other engine, which gives the same numbers."
	touch $@

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest

lint: install check-stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint

bench: install
	$(BIN)/python -m benchmarks.interfaces --model

# Newer generators write stubs that demand the newest protobuf from everyone who embeds the client.
.venv-stubs/.installed:
	$(PYTHON) -m venv .venv-stubs
	$(STUBS_BIN)/pip install --quiet grpcio-tools==1.71.2 mypy-protobuf==3.6.0
	touch $@

stubs: .venv-stubs/.installed
	PATH="$(STUBS_BIN):$$PATH" $(STUBS_BIN)/python -m grpc_tools.protoc -Iprotos protos/neuse/v1/*.proto \
		--python_out=$(STUBS_OUT) --grpc_python_out=$(STUBS_OUT) \
		--mypy_out=quiet:$(STUBS_OUT) --mypy_grpc_out=quiet:$(STUBS_OUT)

check-stubs:
	rm -rf build/stubs && mkdir -p build/stubs
	$(MAKE) --no-print-directory stubs STUBS_OUT=build/stubs
	diff -r -x '*.proto' -x '__*' build/stubs/neuse/v1 protos/neuse/v1
