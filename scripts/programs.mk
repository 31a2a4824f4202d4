# Each executable: its folder, the other folders that it is built from, and its libraries.

PROGRAMS := cli diff manager launcher keeper doctor setup store unpack guest page display proxy
COMMON_LIBS := -luv -ljansson

cli_FOLDER := clients/cli
cli_PATH := deskbox
cli_LIBS := -lwebsockets -lssl -lcrypto -lhttp_parser
$(BUILD)/obj/clients/cli.a: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard clients/cli/mcp/*.c)) clients/cli/mcp/

# The command carries the replay page, whose style and script are each one file there.
REPLAY_STYLES := base timeline replay
REPLAY_MODULES := timeline replay-film replay-screen replay-clock replay-log replay
$(BUILD)/obj/clients/cli/player.o: clients/web/replay.html $(BUILD)/obj/replay.bundle.css \
	$(BUILD)/obj/replay.bundle.js
$(BUILD)/obj/clients/cli/player.o: private PROJECT_CFLAGS += -Wa,-I$(BUILD)/obj
$(BUILD)/obj/replay.bundle.css: $(REPLAY_STYLES:%=clients/web/%.css)
	@mkdir -p $(@D) && cat $^ >$@
$(BUILD)/obj/replay.bundle.js: scripts/join-modules $(REPLAY_MODULES:%=clients/web/%.js)
	@mkdir -p $(@D) && $^ >$@

diff_FOLDER := clients/diff
diff_USES := clients/cli
diff_LIBS := $(cli_LIBS) -lgit2 -lz

manager_FOLDER := manager
manager_LIBS := -lwebsockets -lssl -lcrypto -lseccomp

keeper_FOLDER := session
keeper_LIBS := -lseccomp -lmnl

launcher_FOLDER := session/launcher
launcher_USES := session
launcher_LIBS := $(keeper_LIBS)

doctor_FOLDER := session/doctor
doctor_USES := session
doctor_LIBS := $(keeper_LIBS)

setup_FOLDER := session/setup
setup_USES := session
setup_LIBS := $(keeper_LIBS)

store_FOLDER := session/store
$(BUILD)/obj/session/store/builder.o: session/store/packages.sh session/store/build.sh
store_USES := session
store_LIBS := $(keeper_LIBS) -lcrypto

# Only this program links libarchive's readers, and it confines itself.
unpack_FOLDER := session/unpack
unpack_USES := session
unpack_LIBS := -larchive -lisal -lcrypto -lseccomp

# The guest and the page worker run on any image, so they load nothing from it. The sanitizers
# cannot be linked statically: they and their C library come from where session/runtime.h says.
INSIDE := $(BUILD)/libexec/deskbox-guest $(BUILD)/libexec/deskbox-page
# Debian 12 gives the static libuv a name of its own.
STATIC_UV = $(if $(wildcard $(shell $(CC) -print-file-name=libuv_a.a)),-luv_a,-luv)
$(INSIDE): private COMMON_LIBS = $(STATIC_UV) -ljansson
$(INSIDE): $(BUILD)/obj/session/guest/lookup.o
ifdef SANITIZE
LOADER = $(notdir $(shell readelf -p .interp /bin/sh | grep -o '/.*'))
$(INSIDE): private PIE := -pie -Wl,-Bstatic
$(INSIDE): private COMMON_LIBS += -Wl,-Bdynamic,--disable-new-dtags,-rpath,/dev/.runtime \
	-Wl,--dynamic-linker,/dev/.runtime/$(LOADER)
else
$(INSIDE): private PIE := -static-pie
endif

guest_FOLDER := session/guest
$(BUILD)/obj/session/guest/settings.o: session/guest/jwm.xml session/guest/chromium-policy.json
$(BUILD)/obj/session/guest/shell.o: session/guest/shell.bash session/guest/shell.sh
guest_LIBS := -lxcb-randr -lxcb -lXau -lXdmcp -lpcre2-8

# Xvfb and Chromium load these, so they have no sanitizers. The guest carries them into the session.
# They name no C library and no version of one, and so take whichever the image has.
$(BUILD)/obj/session/guest/settings.o: $(BUILD)/obj/xvfb-preload.so $(BUILD)/obj/chromium-preload.so
$(BUILD)/obj/session/guest/settings.o: private PROJECT_CFLAGS += -Wa,-I$(BUILD)/obj
$(BUILD)/obj/%-preload.so: session/guest/preload/%.c session/guest/preload/paths.h \
		session/guest/xsize.h common/limits.h
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) -I. -D_GNU_SOURCE -U_FORTIFY_SOURCE -O2 -Wall -Wextra -fPIC -shared -nostdlib -s \
		-Wl,-z,relro,-z,now -o $@ $<

page_FOLDER := session/page
$(BUILD)/obj/session/page/await.o: session/page/loaded.js
$(BUILD)/obj/session/page/eval.o: session/page/eval.js
page_USES := session/guest

# The script of the isolated world: these files, in this order, as the body of one function.
WORLD_PARTS := dom quote handles survey roles names states geometry tree draft read text words \
	find waits aim fill entry
$(BUILD)/obj/session/page/world.o: $(BUILD)/obj/world.js
$(BUILD)/obj/session/page/world.o: private PROJECT_CFLAGS += -Wa,-I$(BUILD)/obj
$(BUILD)/obj/world.js: $(WORLD_PARTS:%=session/page/world/%.js)
	@mkdir -p $(@D)
	@{ echo '(() => { "use strict";'; cat $^; echo 'return entry; })()'; } >$@

# libvncserver is under the GPL. Nothing else may link it: see "Licence" in the README.
display_FOLDER := display
display_LIBS := -lvncserver -lxcb -lxcb-shm -lxcb-damage -lxcb-xtest -lxcb-xfixes -lxcb-randr \
	-lxcb-xkb -lxkbcommon -lisal -lpng -ljpeg -lyuv -lz -lm -lseccomp

proxy_FOLDER := proxy
proxy_LIBS := -lssl -lcrypto -lseccomp -lcares -lhttp_parser -lidn2
