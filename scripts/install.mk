# make install and make uninstall. The programs find each other from where they lie, so they stay
# together in lib/deskbox, laid out as in the build directory, and PREFIX is compiled into nothing.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
INSTALL_HOME = $(INSTALL_ROOT)/lib/deskbox

# What an earlier version installed goes first. A process that still runs it is not disturbed.
install: all
	rm -rf "$(INSTALL_HOME)"
	install -D -m 755 -t "$(INSTALL_HOME)" $(BUILD)/deskbox
	install -D -m 755 -t "$(INSTALL_HOME)/libexec" \
		$(foreach program,$(filter-out cli,$(PROGRAMS)),$(BUILD)/$($(program)_PATH))
	install -D -m 644 -t "$(INSTALL_HOME)/share/web" $(WEB_FILES)
	umask 022 && mkdir -p "$(INSTALL_ROOT)/bin"
	ln -sfn ../lib/deskbox/deskbox "$(INSTALL_ROOT)/bin/deskbox"

uninstall:
	rm -rf "$(INSTALL_HOME)" "$(INSTALL_ROOT)/bin/deskbox"

.PHONY: install uninstall
