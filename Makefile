# make run    start a manager with one desktop     make lint   formatters, linters, type checks
# make test   unit and end-to-end tests            make bench  speed, beside other tools
# make        build build/deskbox                  make docs   regenerate docs/api.md
# make fuzz   run the fuzz targets                 make deb    build a Debian package
# make install, make uninstall: under PREFIX, by default /usr/local, and DESTDIR

BUILD ?= build
TOOLS := build/tools/bin
PYTHON := $(TOOLS)/python
MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS := -j$(shell nproc)

all:

include scripts/programs.mk

# Debian's hardening flags (dpkg-buildflags with hardening=+all).
CFLAGS ?= -O2 -g
PROJECT_CPPFLAGS := -I. -D_GNU_SOURCE
PROJECT_CFLAGS := -std=gnu11 -fPIE -fstack-protector-strong -fstack-clash-protection \
	-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Werror=format-security -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes
PROJECT_LDFLAGS := -pthread -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

ifdef SANITIZE
PROJECT_CFLAGS += -O1 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
PROJECT_LDFLAGS += -fsanitize=address,undefined
else
PROJECT_CPPFLAGS += -D_FORTIFY_SOURCE=2
endif

# The copy of the project that the tests run.
SANITIZED := $(BUILD)/sanitized

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
PIE := -pie
link = $(CC) $(PIE) $(PROJECT_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(PROJECT_CFLAGS) -MMD -MP -c -o $@ $<

# A folder's archive is all of it but main.c. Its program and its unit tests link against that.
define folder_rules
$(BUILD)/obj/$(1).a: $(call objects,$(filter-out %/main.c,$(wildcard $(1)/*.c))) $(1)/
	@mkdir -p $$(@D) && rm -f $$@ && $$(AR) rcs $$@ $$(filter %.o,$$^)
endef
$(foreach folder,common $(foreach p,$(PROGRAMS),$($(p)_FOLDER)),$(eval $(call folder_rules,$(folder))))

define program_rules
$(1)_PATH ?= libexec/deskbox-$(1)
$(1)_ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,$($(1)_FOLDER) $($(1)_USES) common)
.PHONY: $(1)
all $(1): $(BUILD)/$$($(1)_PATH)
$(BUILD)/$$($(1)_PATH): $(call objects,$($(1)_FOLDER)/main.c) $$($(1)_ARCHIVES)
	@mkdir -p $$(@D)
	@echo "LD $$@"
	@$$(link) $($(1)_LIBS) $$(COMMON_LIBS)
$(BUILD)/unit/$(1)_%: $(BUILD)/obj/tests/unit/$(1)_%.o $$($(1)_ARCHIVES)
	@mkdir -p $$(@D)
	@$$(link) $($(1)_LIBS) $($(1)_TEST_LIBS) $(COMMON_LIBS) -lcmocka
endef
$(foreach program,$(PROGRAMS),$(eval $(call program_rules,$(program))))

$(BUILD)/unit/common_%: $(BUILD)/obj/tests/unit/common_%.o $(BUILD)/obj/common.a
	@mkdir -p $(@D)
	@$(link) $(COMMON_LIBS) -lcmocka

WEB_FILES := $(wildcard clients/web/*.html clients/web/*.css clients/web/*.js)
all: $(patsubst clients/web/%,$(BUILD)/share/web/%,$(WEB_FILES))
$(BUILD)/share/web/%: clients/web/%
	@install -D -m 644 $< $@

# The folders are prerequisites too, so that a file that is removed leaves nothing behind.
TYPESCRIPT := clients/typescript
typescript: $(TYPESCRIPT)/dist/index.js
$(TYPESCRIPT)/dist/index.js: $(TYPESCRIPT)/tsconfig.json $(shell find $(TYPESCRIPT)/src)
	@echo "TSC $(TYPESCRIPT)"
	@rm -rf $(@D) && node_modules/.bin/tsc -p $(TYPESCRIPT)

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo "RUN $$test"; $(EMULATOR) $$test >$$test.log 2>&1 || { cat $$test.log; exit 1; }; done

deps:
	@scripts/install-deps build

# To answer beforehand what `deskbox setup` may ask: make run SETUP=--yes
run: deps
	@$(MAKE) $(JOBS) all
	@$(BUILD)/deskbox setup $(SETUP)
	@exec scripts/demo $(BUILD)/deskbox

sanitized:
	@$(MAKE) $(JOBS) BUILD=$(SANITIZED) SANITIZE=1 all

# Test files run side by side. A test waits for much of its time, so there is a worker to spare.
TEST_WORKERS ?= $(shell echo $$(($$(nproc) < 8 ? $$(nproc) + 1 : 8)))
SIDE_BY_SIDE = --dist loadfile --tx '$(TEST_WORKERS)*popen//python=tests/isolated-python'

# One part of the suite: make test TESTS='-k typing'
test:
	@scripts/install-deps build test
	@$(MAKE) $(JOBS) BUILD=$(SANITIZED) SANITIZE=1 all unit replay typescript
	@DESKBOX_BUILD=$(SANITIZED) tests/isolated $(PYTHON) -m pytest tests/e2e -m 'not slow' $(SIDE_BY_SIDE) $(TESTS)

# The tests that take minutes.
test-system:
	@scripts/install-deps build test system
	@scripts/fetch-kernel
	@scripts/fetch-nomad
	@scripts/fetch-debian bookworm desktop hello
	@$(MAKE) deb
	@scripts/fetch-debian bookworm $(BUILD)/deskbox_*.deb
	@scripts/fetch-debian bookworm $$(scripts/install-deps --list build deb docker)
	@scripts/fetch-debian trixie apparmor mmdebstrap docker.io docker-buildx docker-cli docker-compose iptables mount
	@$(MAKE) $(JOBS) BUILD=$(SANITIZED) SANITIZE=1 all typescript
	@DESKBOX_BUILD=$(SANITIZED) tests/isolated $(PYTHON) -m pytest tests/system tests/e2e -m slow $(SIDE_BY_SIDE) $(TESTS)

bench:
	@scripts/install-deps build test bench
	@scripts/fetch-nomad
	@$(MAKE) $(JOBS) all typescript
	@DESKBOX_BUILD=$(BUILD) PYTHONPATH=tests:clients/python/src tests/isolated $(PYTHON) tests/bench/run.py $(BENCH)

docs: manager
	$(BUILD)/libexec/deskbox-manager --print-api | python3 scripts/api_reference.py >docs/api.md
	$(BUILD)/libexec/deskbox-manager --print-api | python3 scripts/python_api.py clients/python/src/deskbox
	$(BUILD)/libexec/deskbox-manager --print-api | python3 scripts/api_typescript.py >$(TYPESCRIPT)/src/api.ts
	python3 scripts/seccomp_profile.py >docker/seccomp.json

include scripts/fuzz.mk
include scripts/install.mk
include scripts/lint.mk

clean:
	rm -rf $(BUILD) $(TYPESCRIPT)/dist

.PHONY: all typescript unit deps run sanitized test test-system bench docs clean
.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
