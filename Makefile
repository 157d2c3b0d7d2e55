PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/installed
	mkdir -p demo
	$(BIN)/python scripts/make_sample.py demo/sample.mp4
	$(BIN)/streamdet detect demo/sample.mp4 -o demo/annotated.mp4 --overwrite > demo/events.jsonl
	@sed -n '1p;60p;$$p' demo/events.jsonl
	@echo "Play demo/annotated.mp4. Every event is in demo/events.jsonl."

test: $(VENV)/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/installed: pyproject.toml tools/pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -e . -e tools -r requirements-dev.txt
	touch $@
