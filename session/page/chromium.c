#include "session/page/chromium.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/region.h"

/* Debian's /usr/bin/chromium is a script that starts a dozen programs and adds flags of its own. */
#define DEBIAN_PROGRAM "/usr/lib/chromium/chromium"

/* Chromium refuses port 1 before it connects. For services that no flag or policy turns off. */
#define NOWHERE "http://127.0.0.1:1/"

/* Chromium reads only the last --disable-features, so all are in one. */
static char disabled_features[] =
	"--disable-features="
	/* Each keeps a renderer in reserve. */
	"WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
	/* Shows the old page, and drops input, for a while after the new one has arrived. */
	"PaintHolding,"
	/* Each calls home. */
	"AutofillServerCommunication,OptimizationHints,MediaRouter,Translate";

static char enabled_features[] =
	"--enable-features="
	/* Or Chromium 156 may never answer for a picture of a tab that is not in front. */
	"CDPScreenshotNewSurface,"
	/* A process of its own costs 15 MiB, and on Linux it has no sandbox there either. */
	"NetworkServiceInProcess2";

static char profile[] = "--user-data-dir=" CHROMIUM_PROFILE;
static char updates_nowhere[] = "--component-updater=url-source=" NOWHERE;
static char push_nowhere[] = "--gcm-checkin-url=" NOWHERE;

/* Chromium 156 lists accounts even with sign-in off, and shows a warning bar for --gaia-url. */
static char accounts_nowhere[] =
	"--gaia-config-contents={\"urls\":{\"list_accounts_url\":{\"url\":\"" NOWHERE "\"}}}";

static bool is_headless;

void chromium_choose(bool headless)
{
	is_headless = headless;
}

bool chromium_is_headless(void)
{
	return is_headless;
}

/*
 * No flag or policy keeps the list of downloads from opening over the page, or Chromium 156 from
 * fetching a dictionary when someone types.
 */
static void seed_preferences(void)
{
	static const char text[] = "{\"download_bubble\":{\"partial_view_enabled\":false},"
				   "\"spellcheck\":{\"dictionary\":\"\",\"dictionaries\":[]}}";

	if (file_make_directories(AT_FDCWD, CHROMIUM_PROFILE "/Default", 0700) == 0)
		(void)file_create(AT_FDCWD, CHROMIUM_PROFILE "/Default/Preferences", 0600, text,
				  strlen(text));
}

int chromium_exec(const struct daemon *daemon, int link_fd)
{
	const char *locale = region_locale();
	AUTO_FREE char *languages =
		must_format("--accept-lang=%s,%.*s", locale, (int)strcspn(locale, "-"), locale);
	char *argv[] = {
		access(DEBIAN_PROGRAM, X_OK) == 0 ? DEBIAN_PROGRAM : "chromium",
		"--remote-debugging-pipe",
		profile,
		is_headless ? "--kiosk" : "--start-maximized",
		"--disable-gpu",
		"--disable-smooth-scrolling", /* A scroll is then one frame. */
		disabled_features,
		enabled_features,
		languages,
		"--enable-aggressive-domstorage-flushing", /* For snapshots: see login.c. */

		/* Nothing on the screen but the page. The guest's policy file does the rest. */
		"--no-first-run",
		"--no-default-browser-check",
		"--hide-crash-restore-bubble",
		"--disable-search-engine-choice-screen",
		"--password-store=basic",
		"--deny-permission-prompts",

		/* No traffic but the page's, since all of it shows in the egress log. */
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-component-extensions-with-background-pages",
		"--disable-default-apps",
		"--disable-domain-reliability",
		"--disable-auto-reload",
		"--disable-breakpad",
		"--disable-sync",
		"--no-pings",
		updates_nowhere,
		accounts_nowhere,
		push_nowhere,

		"about:blank",

		/* Turns off the keys that open windows and panels, such as ctrl+n and F12. */
		is_headless ? "--force-app-mode" : NULL,
		NULL,
	};

	seed_preferences();
	return daemon_exec(daemon, argv, link_fd, 2);
}
