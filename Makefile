# Needs only Python 3.11+ and make. Each target installs what it uses, from the locks.
PYTHON ?= python3
VENV ?= .venv
EVAL_VENV ?= .venv-eval
LOCK_VENV ?= .venv-lock
WORKERS ?= auto

BIN := $(abspath $(VENV))/bin
SYSTEM1 := $(abspath $(EVAL_VENV))/bin/system1
PIP := -m pip -qq --disable-pip-version-check install --no-deps

.PHONY: help eval preflight install test test-slow lint fuzz lock generate

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1	/p' Makefile | expand -t 12

eval: $(EVAL_VENV)/.installed ## Evaluate the local model: development, then frozen held-out
	@scratch=$$(mktemp -d) && cd "$$scratch" && \
	"$(SYSTEM1)" run --split development --provider local \
		--output "$$scratch/development.json" --state "$$scratch/state" && \
	echo && \
	"$(SYSTEM1)" run --split heldout --provider local --freeze-from "$$scratch/development.json" \
		--output "$$scratch/heldout.json" --state "$$scratch/state"

preflight: $(EVAL_VENV)/.installed ## Hold the local model to floors on each bundled corpus
	@.ci/preflight "$(SYSTEM1)"

# The tests start many processes, each of which would compile the source where Python keeps no bytecode.
install: $(VENV)/.installed ## Install the package, its extras and the development tools
	@"$(BIN)/python" -m compileall -q src tests/support

test: install ## Run the quick tests
	"$(BIN)/pytest" -n $(WORKERS) $(ARGS)

test-slow: install ## Run the image, workflow, browser and installation tests
	"$(BIN)/pytest" -n $(WORKERS) -m slow $(ARGS)

lint: install ## Check style, types and layers
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict src
	"$(BIN)/lint-imports" --no-cache

generate: install ## Rewrite the schemas, and the generated parts of workflows and manual
	"$(BIN)/python" scripts/generate.py

fuzz: $(VENV)/.fuzzer ## Fuzz the parsers with atheris
	"$(BIN)/python" fuzz/run.py $(ARGS)

# dev.txt is resolved first and constrains the rest, so a package has one version everywhere.
# local.txt lists only what it adds to runtime.txt. The action reads no spreadsheets.
COMPILE := $(LOCK_VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 \
	--generate-hashes --no-annotate --custom-compile-command "make lock"
SUBSET := $(COMPILE) --constraint requirements/dev.txt

lock: $(LOCK_VENV)/.installed ## Rewrite requirements/; ARGS=--upgrade takes newer versions
	$(COMPILE) $(ARGS) pyproject.toml --all-extras --group dev -o requirements/dev.txt
	$(SUBSET) $(ARGS) --group build -o requirements/build.txt
	$(SUBSET) $(ARGS) --group installer -o requirements/installer.txt
	$(SUBSET) $(ARGS) --group fuzz -o requirements/fuzz.txt
	$(SUBSET) pyproject.toml -o requirements/runtime.txt
	$(SUBSET) pyproject.toml -o requirements/image.txt \
		--no-emit-package openpyxl --no-emit-package et-xmlfile
	$(SUBSET) pyproject.toml --extra local -o requirements/local.txt \
		$$(sed -n 's/^\([a-z0-9-]*\)==.*/--no-emit-package \1/p' requirements/runtime.txt)

$(VENV)/.installed: requirements/dev.txt
$(EVAL_VENV)/.installed: requirements/build.txt requirements/runtime.txt requirements/local.txt
$(VENV)/.installed $(EVAL_VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"Python 3.11 or newer is needed. Name one: make PYTHON=python3.11")'
	@echo "Installing into $(@D) ..."
	@test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	@$(@D)/bin/python $(PIP) --require-hashes $(addprefix -r ,$(filter %.txt,$^))
	@$(@D)/bin/python $(PIP) --no-build-isolation --editable .
	@touch $@

$(VENV)/.fuzzer: $(VENV)/.installed requirements/fuzz.txt
	@$(@D)/bin/python $(PIP) --require-hashes -r requirements/fuzz.txt
	@touch $@

$(LOCK_VENV)/.installed: requirements/installer.txt
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python $(PIP) --require-hashes -r $<
	@touch $@
