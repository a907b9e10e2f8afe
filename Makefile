PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-services test-wheel compare lint messages

demo: .venv/installed
	$(BIN)/python manage.py demo --port $(PORT)

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

# The slow tests, those that need Hive, Redis and Chromium, and all that use the database, on a throw-away PostgreSQL.
# Autovacuum would record tables as empty between tests, and the next test's queries would be planned for that.
# There is a worker more than CI has cores, since these tests often wait.
test-services: .venv/installed-gssapi
	DATABASE_URL=postgres:///postgres pg_virtualenv -t -o fsync=off -o autovacuum=off \
		$(BIN)/pytest -q -m '(slow or services or database) and not (spark or trino or compare)' \
		-n 3 --dist loadfile --no-loadscope-reorder --durations 10

# Builds the wheel, installs it in a new environment, and runs the demo from another folder.
test-wheel:
	$(PYTHON) .ci/wheel

# The whole shop on real Hive and on the embedded warehouse, table by table.
compare: .venv/installed-dev
	$(BIN)/pytest -q -s -m compare tests/demo/test_on_hive.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Brings the Chinese catalogues up to date with the source, and compiles them. It needs GNU gettext.
EXTRACT = $(BIN)/python manage.py makemessages -l zh_Hans --no-location --no-obsolete --no-wrap -i tests -i benchmarks -i vendor
messages: .venv/installed
	$(EXTRACT) -d django
	$(EXTRACT) -d djangojs
	for po in lineage/locale/*/*/*.po; do msgfmt --check -o $${po%.po}.mo $$po || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements.txt
	touch $@

.venv/installed-dev: requirements.txt requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -r requirements-dev.txt
	touch $@

# It compiles against libkrb5-dev, which `make test` does without.
.venv/installed-gssapi: .venv/installed-dev
	CFLAGS=-O0 $(BIN)/python -m pip install -q gssapi
	touch $@
