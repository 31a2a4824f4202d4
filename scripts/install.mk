# make install, uninstall and deb. The programs find each other from where they lie, so they stay
# together in lib/deskbox, laid out as in the build directory, and PREFIX is compiled into nothing.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
INSTALL_HOME = $(INSTALL_ROOT)/lib/deskbox

# What scripts/manual.py writes.
MANUAL_FILES := man/man1/deskbox.1 bash-completion/completions/deskbox \
	zsh/site-functions/_deskbox fish/vendor_completions.d/deskbox.fish

# This runs the programs, so a cross-build can do only install-programs.
install: install-programs
	umask 022 && python3 scripts/manual.py $(BUILD)/deskbox "$(INSTALL_ROOT)"

# What an earlier version installed goes first. A process that still runs it is not disturbed.
install-programs: all
	rm -rf "$(INSTALL_HOME)"
	install -D -m 755 -t "$(INSTALL_HOME)" $(BUILD)/deskbox
	install -D -m 755 -t "$(INSTALL_HOME)/libexec" \
		$(foreach program,$(filter-out cli,$(PROGRAMS)),$(BUILD)/$($(program)_PATH))
	install -D -m 644 -t "$(INSTALL_HOME)/share/web" $(WEB_FILES)
	umask 022 && mkdir -p "$(INSTALL_ROOT)/bin"
	ln -sfn ../lib/deskbox/deskbox "$(INSTALL_ROOT)/bin/deskbox"

uninstall:
	rm -rf "$(INSTALL_HOME)" "$(INSTALL_ROOT)/bin/deskbox"
	rm -f $(foreach file,$(MANUAL_FILES),"$(INSTALL_ROOT)/share/$(file)")

# The linker lists what it takes into the static programs, and the package has those notices.
$(INSIDE): private PROJECT_LDFLAGS += -Wl,--dependency-file=$(BUILD)/obj/$(@F).linked
$(INSIDE): scripts/install.mk

deb:
	@scripts/install-deps build deb
	@rm -rf $(BUILD)/deb $(BUILD)/deskbox_*.deb
	@$(MAKE) $(JOBS) --silent install DESTDIR=$(BUILD)/deb/tree PREFIX=/usr
	@scripts/build-deb $(BUILD)/deb $(patsubst %,$(BUILD)/obj/%.linked,$(notdir $(INSIDE)))

.PHONY: install install-programs uninstall deb
