# make lint, and make format to mend what the formatters can.

find_sources = $(shell find $(1) -type f \( $(2) \) 2>/dev/null | sort)
C_FILES := $(call find_sources,common manager session display proxy clients tests,-name '*.[ch]')
PYTHON_SOURCES := $(call find_sources,scripts clients,-name '*.py')
SHELL_SCRIPTS = $(shell grep -rIlE '^.!/bin/(ba)?sh' .ci docker scripts tests) $(wildcard session/*/*.sh)

# A stamp for each file, so that only what changed is analysed again.
$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy
	@echo "TIDY $<"
	@out=$$(clang-tidy --quiet $< -- -std=gnu11 $(PROJECT_CPPFLAGS) 2>&1) || { echo "$$out"; exit 1; }
	@mkdir -p $(@D) && touch $@

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

lint:
	@scripts/install-deps build test lint
	@clang-format --dry-run --Werror $(C_FILES)
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	$(PYTHON) -m mypy $(PYTHON_SOURCES)
	@$(MAKE) typescript
	node_modules/.bin/eslint .
	node_modules/.bin/tsc
	node_modules/.bin/tsc -p clients/examples
	shellcheck $(SHELL_SCRIPTS)
	@$(MAKE) $(JOBS) --keep-going tidy

format:
	@scripts/install-deps test lint
	@clang-format -i $(C_FILES)
	$(TOOLS)/ruff format .

.PHONY: lint tidy format
