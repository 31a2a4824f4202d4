# The targets in tests/fuzz. make fuzz runs them under libFuzzer, which needs clang. make replay,
# which is part of make test, gives them only their corpus, and builds with any compiler.

FUZZ_TARGETS := $(filter-out replay,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzzing
FUZZ_LIBS = $(proxy_LIBS) $(manager_LIBS) $(unpack_LIBS) $(COMMON_LIBS) -lresolv -lssl -lcrypto -lz
FUZZ_FLAGS := -max_len=4096 -timeout=20 -print_final_stats=1

# Each target is linked with one program's code: the proxy's, unless it is named here.
driver_FUZZES := keeper
archive_FUZZES := unpack
envelope_FUZZES := page
extraction_FUZZES := store
frame_FUZZES := manager
ignore_FUZZES := diff
index_FUZZES := diff
label_FUZZES := store
masking_FUZZES := manager
mcp_FUZZES := cli
page_FUZZES := page
record_FUZZES := keeper
recording_FUZZES := cli
reply_FUZZES := manager
request_FUZZES := manager
rfb_FUZZES := display
rfb_login_FUZZES := cli
$(foreach target,$(FUZZ_TARGETS),$(eval $(BUILD)/replay/$(target) $(BUILD)/fuzzers/$(target): \
	$($(or $($(target)_FUZZES),proxy)_ARCHIVES)))

# Only the code under test guides the search, and counts as covered.
$(BUILD)/obj/tests/fuzz/%.o: override CFLAGS := $(filter-out -fsanitize=fuzzer%,$(CFLAGS))

$(BUILD)/replay/%: $(call objects,tests/fuzz/%.c tests/fuzz/replay.c)
	@mkdir -p $(@D)
	@$(link) $(FUZZ_LIBS)

$(BUILD)/fuzzers/%: $(call objects,tests/fuzz/%.c)
	@mkdir -p $(@D)
	@$(link) -fsanitize=fuzzer $(FUZZ_LIBS)

replay: $(FUZZ:%=replay-%)
$(FUZZ_TARGETS:%=replay-%): replay-%: $(BUILD)/replay/%
	@echo "RUN $<"
	@$< tests/fuzz/corpus/$*/* >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }

# What a run finds goes in the build directory, where the next run starts from it.
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/fuzzers/%
	@echo "FUZZ $* for $(FUZZ_SECONDS) s, with its log in $<.log"
	@mkdir -p $<.corpus
	@$< $(FUZZ_FLAGS) -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$<- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus tests/fuzz/corpus/$* \
		>$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@sed -n '/^#.*DONE/s/^/$*: /p' $<.log

fuzz:
	@scripts/install-deps build fuzz
	@$(MAKE) $(JOBS) --keep-going BUILD=$(FUZZ_BUILD) SANITIZE=1 CC=clang \
		CFLAGS='-g -fsanitize=fuzzer-no-link' $(FUZZ:%=fuzz-%)

.PHONY: fuzz replay $(FUZZ_TARGETS:%=fuzz-%) $(FUZZ_TARGETS:%=replay-%)
