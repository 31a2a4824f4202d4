#include "session/guest/desktop.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/guest/command.h"
#include "session/guest/daemon.h"
#include "session/guest/kiosk.h"
#include "session/guest/preload/paths.h"
#include "session/guest/region.h"
#include "session/guest/resize.h"
#include "session/guest/settings.h"
#include "session/guest/xsize.h"

#define START_TIMEOUT_MS 20000

/* Xvfb and the window manager tell us things on descriptor 3, a byte each. See also jwm.xml. */
enum {
	NEWS_X_READY = '\n',
	NEWS_WM_READY = KIOSK_NEWS_READY,
	NEWS_WINDOW = KIOSK_NEWS_WINDOW,
	NEWS_BROWSER_BUTTON = 'B',
	NEWS_TERMINAL_BUTTON = 'T',
};

struct link {
	int fd;
	struct watch *watch;
};

static struct {
	bool headless;
	bool holds_browser;
	struct daemon *x, *wm, *page;
	struct link x_link, wm_link;

	/* Until the first start has succeeded or failed. */
	struct peer_call *call;
	struct timer *deadline;
	const struct daemon *awaited;
	int gate_fd;
} desktop = { .x_link.fd = -1, .wm_link.fd = -1, .gate_fd = -1 };

/* While the gate is shut, Chromium goes no further than its X connection: preload/chromium.c. */
static int gate_shut(struct fault *fault)
{
	AUTO_CLOSE int fd = open(PRELOAD_CHROMIUM_PATH, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return fault_errno(fault, -errno, "Cannot lock " PRELOAD_CHROMIUM_PATH);
	desktop.gate_fd = take_fd(&fd);
	return 0;
}

/* Closing alone would leave the lock to any child that still has the descriptor. */
static void gate_open(void)
{
	flock(desktop.gate_fd, LOCK_UN);
	close_fd(&desktop.gate_fd);
}

static void link_close(struct link *link)
{
	watch_free(take_ptr(&link->watch));
	close_fd(&link->fd);
}

static void stop_x_clients(void)
{
	daemon_stop(desktop.page);
	daemon_stop(desktop.wm);
	link_close(&desktop.wm_link);
}

static void fail_start(const struct fault *fault)
{
	stop_x_clients();
	daemon_stop(desktop.x);
	link_close(&desktop.x_link);
	gate_open();
	timer_free(take_ptr(&desktop.deadline));
	peer_fail_with(take_ptr(&desktop.call), fault);
}

static void on_deadline(void *context)
{
	struct fault fault;

	(void)context;
	daemon_explain(desktop.awaited, "did not start in time", &fault);
	fail_start(&fault);
}

static void on_x_ready(void)
{
	daemon_report_ready(desktop.x);
	desktop.awaited = desktop.wm;
	daemon_start(desktop.wm);
}

/* Chromium waits for this, because it asks at start-up what the window manager can do. */
static void on_wm_ready(void)
{
	if (desktop.call) {
		gate_open();
		timer_free(take_ptr(&desktop.deadline));
		peer_reply(take_ptr(&desktop.call), NULL);
	}
	daemon_report_ready(desktop.wm);
	if (!desktop.holds_browser)
		daemon_start(desktop.page);
}

/* As a command and not as a child of jwm, so that it has the variables and limits of one. */
static void open_terminal(void)
{
	/* Unlike xterm it answers pings, which exact typing needs. */
	char *argv[] = { "lxterminal", "--no-remote", NULL };
	const struct command_options options = {
		.argv = argv,
		.user = &user_agent,
		.fds = { -1, -1, -1 },
	};
	struct command *command;
	struct fault fault;

	if (command_start(&options, &command, &fault) < 0)
		log_line("%s", fault.message);
}

static void on_news(void *context, int events)
{
	struct link *link = context;
	char news;

	(void)events;
	ssize_t n = read(link->fd, &news, 1);
	if (n < 0 && errno == EAGAIN)
		return;

	if (n <= 0)
		link_close(link);
	else if (news == NEWS_X_READY)
		on_x_ready();
	else if (news == NEWS_WM_READY)
		on_wm_ready();
	else if (news == NEWS_WINDOW)
		daemon_signal(desktop.page, DESKTOP_WINDOW_SIGNAL);
	else if (news == NEWS_BROWSER_BUTTON)
		daemon_signal(desktop.page, DESKTOP_BROWSER_SIGNAL);
	else if (news == NEWS_TERMINAL_BUTTON)
		open_terminal();
}

static void link_open(struct link *link, int fd)
{
	link_close(link);
	link->fd = fd;
	link->watch = watch_new(fd, WATCH_READ, on_news, link);
}

static char *const x_variables[] = { "LD_PRELOAD=" PRELOAD_XVFB_PATH, NULL };

static int exec_x(const struct daemon *daemon, int link_fd)
{
	AUTO_FREE char *screen = must_format("%dx%dx24", XSIZE_START_WIDTH, XSIZE_START_HEIGHT);
	AUTO_FREE char *dpi = must_format("%d", XSIZE_DPI);

	/* clang-format off */
	char *argv[] = {
		"Xvfb", DAEMON_DISPLAY,
		"-screen", "0", screen,
		"-dpi", dpi,
		"-displayfd", "3",
		"-nolisten", "tcp",
		"-ac",			/* Whoever can reach the socket belongs to the session. */
		"-noreset",
		"-s", "0",		/* No screen saver. */
		"-extension", "GLX",	/* Loading it doubles the time to start. */
		NULL,
	};
	/* clang-format on */
	return daemon_exec(daemon, argv, link_fd, 1);
}

static void on_x_start(int link_fd)
{
	link_open(&desktop.x_link, link_fd);
}

static void on_x_exit(const struct fault *fault)
{
	link_close(&desktop.x_link);
	stop_x_clients();
	if (desktop.call)
		fail_start(fault);
}

static int exec_jwm(const struct daemon *daemon, int link_fd)
{
	char *argv[] = { "jwm", "-f", SETTINGS_JWM_PATH, NULL };

	int r = resize_new_server();
	return r < 0 ? r : daemon_exec(daemon, argv, link_fd, 1);
}

/* It is part of this program, so there is no exec to close the guest's descriptors. */
static int run_kiosk(const struct daemon *daemon, int link_fd)
{
	int fds[] = { -1, -1, -1, link_fd };

	(void)daemon;
	prctl(PR_SET_NAME, KIOSK_NAME, 0, 0, 0);

	int r = spawn_arrange(fds, ARRAY_SIZE(fds), NULL);
	if (r == 0 && close_range(ARRAY_SIZE(fds), ~0U, 0) < 0)
		r = -errno;
	if (r == 0)
		r = resize_new_server();
	return r < 0 ? r : kiosk_run(ARRAY_SIZE(fds) - 1);
}

static void on_wm_start(int link_fd)
{
	link_open(&desktop.wm_link, link_fd);
}

static void on_wm_exit(const struct fault *fault)
{
	link_close(&desktop.wm_link);
	if (desktop.call)
		fail_start(fault);
}

static bool is_sanitizer_option(const char *variable)
{
	return text_after(variable, "ASAN_OPTIONS=") || text_after(variable, "UBSAN_OPTIONS=") ||
	       text_after(variable, "LSAN_OPTIONS=");
}

/* The page worker is one of ours, so it shares our log and the options of a sanitizer build. */
static int exec_page(const struct daemon *daemon, int link_fd)
{
	int fds[] = { -1, -1, STDERR_FILENO, [WORKER_FD_LISTENER] = GUEST_FD_PAGE_LISTENER };
	int program_fd = GUEST_FD_PAGE_PROGRAM;
	char *argv[] = {
		"deskbox-page",
		(char *)region_locale(),
		(char *)region_timezone(),
		desktop.headless ? "headless" : "desktop",
		daemon_has_ended(daemon) ? DESKTOP_PAGE_RESTARTED : NULL,
		NULL,
	};
	char *variables[4] = { NULL };
	size_t count = 0;

	(void)link_fd;
	for (char **variable = environ; *variable; variable++)
		if (is_sanitizer_option(*variable) && count < ARRAY_SIZE(variables) - 1)
			variables[count++] = *variable;

	int r = spawn_arrange(fds, ARRAY_SIZE(fds), &program_fd);
	if (r < 0)
		return r;

	/* Our signals must not kill it before it has handlers. */
	signal(DESKTOP_BROWSER_SIGNAL, SIG_IGN);
	signal(DESKTOP_WINDOW_SIGNAL, SIG_IGN);
	fexecve(program_fd, argv, variables);
	return -errno;
}

/* Its callers wait in the queue of its socket, so it is as good as ready. */
static void on_page_start(int link_fd)
{
	close(link_fd);
	daemon_report_ready(desktop.page);
}

static void on_page_exit(const struct fault *fault)
{
	log_line("%s", fault->message);
}

void desktop_start(struct peer_call *call, bool headless, int width, int height)
{
	static const struct daemon_options x = {
		"Xvfb", exec_x, on_x_start, on_x_exit, .process = "xvfb", .variables = x_variables
	};
	static const struct daemon_options jwm = { "jwm", exec_jwm, on_wm_start, on_wm_exit,
						   .process = "window_manager" };
	static const struct daemon_options kiosk = { KIOSK_NAME, run_kiosk, on_wm_start, on_wm_exit,
						     .process = "window_manager" };
	static const struct daemon_options page = { "deskbox-page", exec_page, on_page_start,
						    on_page_exit, .process = "page_worker" };
	struct fault fault;

	if (settings_install(&fault) < 0 || gate_shut(&fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}

	desktop.headless = headless;
	resize_init(width, height);
	desktop.x = daemon_new(&x);
	desktop.wm = daemon_new(headless ? &kiosk : &jwm);
	desktop.page = daemon_new(&page);

	desktop.call = call;
	desktop.awaited = desktop.x;
	desktop.deadline = timer_new(on_deadline, NULL);
	timer_start(desktop.deadline, START_TIMEOUT_MS);
	daemon_start(desktop.x);

	/* Unless Xvfb could not even be forked. */
	if (desktop.call && !desktop.holds_browser)
		daemon_start(desktop.page);
}

void desktop_hold_browser(void)
{
	desktop.holds_browser = true;
}

void desktop_on_browse(struct peer_call *call, void *context)
{
	(void)context;
	if (desktop.page && desktop.holds_browser)
		daemon_start(desktop.page);
	desktop.holds_browser = false;
	peer_reply(call, NULL);
}
