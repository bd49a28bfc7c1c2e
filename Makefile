PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test mutation lint web

demo: .venv/installed
	$(BIN)/pith-verify verify vectors/real/bundle-2506.17974.json

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --cov

mutation: .venv/installed-dev
	mkdir -p build
	$(BIN)/python -m tools.mutation build/survivors.txt $(OPTIONS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy web/bridge.py web/pack.py
	$(BIN)/lint-imports

web: web/node_modules/installed build/web-wheels/installed
	node web/build.js build/web-wheels build/web/pith-verify.html

web/node_modules/installed: web/package-lock.json
	cd web && npm ci --silent
	touch $@

# The second platform is for MarkupSafe, whose compiled module the build omits.
build/web-wheels/installed: web/requirements.txt | $(BIN)/python
	rm -rf $(@D)
	$(BIN)/python -m pip install --quiet --requirement $< --require-hashes --target $(@D) \
		--no-deps --no-compile --only-binary :all: --python-version 3.14 \
		--platform pyemscripten_2026_0_wasm32 --platform manylinux_2_28_x86_64
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
