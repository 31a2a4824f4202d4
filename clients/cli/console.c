#include "clients/cli/console.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/file.h"

#define DEFAULT_COLUMNS 80
#define DEFAULT_ROWS 24

/* The main screen, a visible cursor, plain text and keys, and no reports of mouse, focus or paste.
 */
#define RESET_MODES \
	"\033[?1047l\033[?25h\033[m\033[?1l\033>\033[?1000;1002;1003;1004;1006;2004l\r\n"

static struct termios saved;
static bool is_raw;

void console_size(int *ret_columns, int *ret_rows)
{
	struct winsize size = { 0 };

	ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
	*ret_columns = size.ws_col ?: DEFAULT_COLUMNS;
	*ret_rows = size.ws_row ?: DEFAULT_ROWS;
}

int console_make_raw(void)
{
	if (tcgetattr(STDIN_FILENO, &saved) < 0)
		return -errno;

	struct termios raw = saved;
	cfmakeraw(&raw);
	if (tcsetattr(STDIN_FILENO, TCSANOW, &raw) < 0)
		return -errno;
	is_raw = true;
	return 0;
}

void console_restore(bool cut_short)
{
	if (!is_raw)
		return;
	is_raw = false;
	tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	if (cut_short && isatty(STDOUT_FILENO))
		(void)file_write_all(STDOUT_FILENO, RESET_MODES, strlen(RESET_MODES));
}

size_t console_filter(struct console_escape *escape, const uint8_t *keys, size_t size, uint8_t *out)
{
	size_t count = 0;

	for (size_t i = 0; i < size && !escape->wants_out; i++) {
		bool after_tilde = escape->after_tilde;

		escape->wants_out = after_tilde && keys[i] == '.';
		escape->after_tilde = !escape->inside_line && keys[i] == '~';
		escape->inside_line = keys[i] != '\r' && keys[i] != '\n';
		if (escape->wants_out || escape->after_tilde)
			continue;
		if (after_tilde && keys[i] != '~')
			out[count++] = '~';
		out[count++] = keys[i];
	}
	return count;
}
