UV := $(or $(shell command -v uv),.tools/uv)
RUN := $(UV) run --frozen
PYTEST := $(RUN) pytest --numprocesses auto --dist loadfile
NATIVE = $(shell find src examples tests benchmarks -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu*' -o -name '*.hip')

.PHONY: demo test test-all bench lint format schema

demo: | $(UV)
	$(RUN) --no-dev gpuci test --config examples/gpuci.yml --fail-on-skip

test: | $(UV)
	$(PYTEST) -m "not extended" $(ARGS)

test-all: | $(UV)
	$(PYTEST) $(ARGS)

bench: | $(UV)
	$(RUN) gpuci test benchmarks/cpu_speed.cu --target cpu --no-checks --verbose

lint: | $(UV)
	$(UV) lock --check
	$(RUN) --group lint ruff check
	$(RUN) --group lint ruff format --check
	@$(RUN) --group lint clang-format --dry-run --Werror $(NATIVE)
	$(RUN) --group lint mypy
	$(RUN) --group lint lint-imports --no-logo

format: | $(UV)
	$(RUN) --group lint ruff check --fix-only
	$(RUN) --group lint ruff format
	@$(RUN) --group lint clang-format -i $(NATIVE)

schema: | $(UV)
	$(RUN) gpuci schema > docs/gpuci.schema.json

.tools/uv:
	python3 scripts/fetch_uv.py $@
