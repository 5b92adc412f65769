# Each target sets up what it needs. PYTHON chooses the interpreter; ARGS goes to the demo, or to pytest.
BIN := .venv/bin
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run cluster test test-postgres bench autobahn fuzz full-size model planted soak rolling-restart lint pins

run: .venv/installed
	$(BIN)/feedline demo $(ARGS)

# Two nodes on one port, with a private Redis and PostgreSQL that go when it stops.
cluster: .venv/installed
	@sh scripts/test-programs.sh
	$(BIN)/python bench/servers.py $(ARGS)

# All of them take over an hour.
# BENCH="votes pages" runs only those; ARGS=--cluster goes to each, if it takes that.
BENCH := push latency pages votes views threads unit_costs online timeline_inserts celebrity_post fanout_backlog \
	bell search rings archive thread_burst crowd pauses startup sweep
bench: .venv/installed-bench
	@sh scripts/test-programs.sh
	@for name in $(BENCH); do echo "== $$name"; $(BIN)/python bench/$$name.py $(ARGS) || exit; done

test: .venv/installed-dev node_modules/installed
	@sh scripts/test-programs.sh
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# `make test` uses one node on SQLite, and two on PostgreSQL and Redis. This adds one on PostgreSQL alone.
test-postgres:
	TEST_DEPLOYMENTS=postgres $(MAKE) test

# Every WebSocket conformance case. `make test` only samples the bulk transfers.
autobahn: .venv/installed-dev
	AUTOBAHN=all $(BIN)/pytest --capture no tests/sessions/test_autobahn.py

# Three nodes behind nginx restart in turn. `make test` does the same with few clients.
rolling-restart: .venv/installed-dev
	@sh scripts/test-programs.sh
	ROLLING_CLIENTS=5000 $(BIN)/pytest --capture no tests/server/ops/test_rolling_restart.py

fuzz: .venv/installed-dev
	@sh scripts/test-programs.sh
	SCHEMATHESIS=long $(BIN)/pytest --capture no tests/server/api/test_schemathesis.py
	FULL_SIZE=1 $(BIN)/pytest tests/fuzz

# Crowds of sockets, full disks and long silences. `make test` does the same in small.
full-size: .venv/installed-dev
	@sh scripts/test-programs.sh
	FULL_SIZE=1 $(BIN)/pytest --capture no tests/faults/test_crowds.py tests/faults/test_full_disk.py \
		tests/faults/test_idle_proxy.py

model: .venv/installed-dev
	@sh scripts/test-programs.sh
	MODEL_SEEDS=4 MODEL_STEPS=300 $(BIN)/pytest tests/model $(ARGS)

# Five delivery bugs, each put into a copy of the source, which the model must catch.
planted: .venv/installed-dev
	@sh scripts/test-programs.sh
	$(BIN)/python tests/model/planted.py

soak: .venv/installed
	@sh scripts/test-programs.sh
	$(BIN)/python bench/soak.py $(ARGS)

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	sh scripts/npm.sh exec tsc

# One set of versions for every platform, and every Python from 3.11 on. ARGS=--upgrade takes the newest.
pins: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(ARGS)

node_modules/installed: package-lock.json | .venv/installed-dev
	sh scripts/npm.sh ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(BIN)/pip:
	@sh scripts/venv.sh $(PYTHON)

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@ .venv/installed
