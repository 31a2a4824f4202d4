# make install, uninstall and deb. The programs find each other from where they lie, so they stay
# together in lib/deskbox, laid out as in the build directory, and PREFIX is compiled into nothing.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
INSTALL_HOME = $(INSTALL_ROOT)/lib/deskbox
INSTALL_DOCS = $(INSTALL_ROOT)/share/doc/deskbox

# zsh and dash pass PREFIX=~/.local on as it is, and it would become a folder named ~ in this one.
ifneq ($(filter ~%,$(firstword $(INSTALL_ROOT))),)
$(error The shell has left a ~ in PREFIX or DESTDIR: write $$HOME in its place)
endif

# Only these parts are ever removed: lib/deskbox may also be a state directory, or a checkout.
PROGRAM_PARTS := deskbox libexec share/web

# The manual and all that it links to, laid out as in the checkout so that its links hold.
DOC_FOLDERS := docs clients/examples docker/nomad
DOC_FILES := README.md CONTRIBUTING.md LICENSE docker/debian/copyright \
	$(wildcard $(DOC_FOLDERS:%=%/*.*))

# What scripts/manual.py writes.
MANUAL_FILES := man/man1/deskbox.1 bash-completion/completions/deskbox \
	zsh/site-functions/_deskbox fish/vendor_completions.d/deskbox.fish

# This runs the programs, so a cross-build can do only install-programs.
install: install-programs
	umask 022 && python3 scripts/manual.py $(BUILD)/deskbox "$(INSTALL_ROOT)"
	rm -rf "$(INSTALL_DOCS)"
	@set -e; for file in $(DOC_FILES); do install -D -m 644 $$file "$(INSTALL_DOCS)/$$file"; done

# What an earlier version installed goes first. A process that still runs it is not disturbed.
install-programs: all
	rm -rf $(PROGRAM_PARTS:%="$(INSTALL_HOME)/%")
	install -D -m 755 -t "$(INSTALL_HOME)" $(BUILD)/deskbox
	install -D -m 755 -t "$(INSTALL_HOME)/libexec" \
		$(foreach program,$(filter-out cli,$(PROGRAMS)),$(BUILD)/$($(program)_PATH))
	install -D -m 644 -t "$(INSTALL_HOME)/share/web" $(WEB_FILES)
	umask 022 && mkdir -p "$(INSTALL_ROOT)/bin"
	ln -sfn ../lib/deskbox/deskbox "$(INSTALL_ROOT)/bin/deskbox"

uninstall:
	rm -rf $(PROGRAM_PARTS:%="$(INSTALL_HOME)/%") "$(INSTALL_DOCS)"
	rm -f "$(INSTALL_ROOT)/bin/deskbox" $(MANUAL_FILES:%="$(INSTALL_ROOT)/share/%")
	rmdir "$(INSTALL_HOME)/share" "$(INSTALL_HOME)" 2>/dev/null || :

# The linker lists what it takes into the static programs, and the package has those notices.
$(INSIDE): private PROJECT_LDFLAGS += -Wl,--dependency-file=$(BUILD)/obj/$(@F).linked
$(INSIDE): scripts/install.mk

deb:
	@scripts/install-deps build deb
	@rm -rf $(BUILD)/deb $(BUILD)/deskbox_*.deb
	@$(MAKE) $(JOBS) --silent install DESTDIR=$(BUILD)/deb/tree PREFIX=/usr
	@scripts/build-deb $(BUILD)/deb $(patsubst %,$(BUILD)/obj/%.linked,$(notdir $(INSIDE)))

.PHONY: install install-programs uninstall deb
