/*
 * deskbox-page: runs inside a session, as agent. It keeps Chromium running and holds its debugging
 * pipe.
 *
 * It trusts the guest that started it and the manager that calls it. What comes from Chromium is
 * bounded and treated as data, since a page chooses much of it. Nothing outside trusts this
 * process.
 */
#include <sys/prctl.h>

#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/service.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/guest/child.h"
#include "session/guest/desktop.h"
#include "session/guest/outbox.h"
#include "session/guest/region.h"
#include "session/page/await.h"
#include "session/page/browser.h"
#include "session/page/chromium.h"
#include "session/page/dialog.h"
#include "session/page/downloads.h"
#include "session/page/errand.h"
#include "session/page/eval.h"
#include "session/page/filling.h"
#include "session/page/finding.h"
#include "session/page/frames.h"
#include "session/page/fullscreen.h"
#include "session/page/logbook.h"
#include "session/page/login.h"
#include "session/page/mux.h"
#include "session/page/navigate.h"
#include "session/page/open.h"
#include "session/page/pdf.h"
#include "session/page/pointer.h"
#include "session/page/reading.h"
#include "session/page/remote.h"
#include "session/page/revive.h"
#include "session/page/saving.h"
#include "session/page/shot.h"
#include "session/page/strip.h"
#include "session/page/upload.h"

static const struct peer_method methods[] = {
	{ "events.take", outbox_on_take },
	{ "page.open", open_page },
	{ "page.await", await_page },
	{ "page.save", login_on_save },
	{ "browser.navigate", navigate_tab },
	{ "browser.eval", eval_expression },
	{ "browser.tabs", strip_list },
	{ "browser.downloads", downloads_on_list },
	{ "cdp.attach", remote_on_attach },
	{ "cdp.version", remote_on_version },
	{ "browser.read", reading_read },
	{ "browser.text", reading_text },
	{ "browser.find", finding_find },
	{ "browser.click", pointer_click },
	{ "browser.hover", pointer_hover },
	{ "browser.scroll_to", pointer_scroll_to },
	{ "browser.fill", filling_fill },
	{ "browser.upload", upload_files },
	{ "browser.open", navigate_new_tab },
	{ "browser.switch", strip_switch },
	{ "browser.close", strip_close },
	{ "browser.restart", strip_restart },
	{ "browser.shot", shot_take },
	{ "browser.pdf", pdf_print },
	{ "browser.console", logbook_read_console },
	{ "browser.network", logbook_read_network },
	{ "browser.dialog", dialog_answer },
	{ 0 },
};

static void on_browser_button(void *context)
{
	(void)context;
	browser_show();
}

int main(int argc, char **argv)
{
	const struct peer_options options = { .name = "manager",
					      .methods = methods,
					      .accepts_fds = true };
	struct fault fault;

	log_init("deskbox-page");

	/* Commands run as the same user, and must not reach our log or our socket through /proc. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0) {
		log_errno(-errno, "cannot protect itself");
		return EXIT_FAILURE;
	}
	prctl(PR_SET_NAME, "deskbox-page", 0, 0, 0);

	if (argc < 4 || !service_new(WORKER_FD_LISTENER, &options)) {
		log_line("this program is started by a session's guest, not by hand");
		return EXIT_FAILURE;
	}
	if (region_choose(argv[1], argv[2], &fault) < 0)
		log_line("%s", fault.message);
	loop_heed_pauses();
	child_init();
	signal_watch_new(DESKTOP_BROWSER_SIGNAL, on_browser_button, NULL);
	chromium_choose(text_equal(argv[3], "headless"));
	login_init(!text_equal(argv[4], DESKTOP_PAGE_RESTARTED));
	browser_start();
	if (chromium_is_headless())
		fullscreen_start();
	tabs_start();
	errand_init();
	logbook_start();
	frames_start();
	await_start();
	revive_start(text_equal(argv[4], DESKTOP_PAGE_RESTARTED));
	saving_start();
	downloads_start(mux_announce_download);
	remote_start();
	loop_run();
	return EXIT_SUCCESS;
}
