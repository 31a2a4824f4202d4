#include "session/guest/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "common/own.h"

#define OPEN_FLAGS (O_RDWR | O_NOCTTY | O_CLOEXEC)

int terminal_open(const struct user *user, int *ret_outer_fd, int *ret_inner_fd)
{
	struct termios modes;

	/* Not /dev/ptmx: that is a link, which root in the session could point at anything. */
	AUTO_CLOSE int outer_fd = open("/dev/pts/ptmx", OPEN_FLAGS | O_NONBLOCK);
	if (outer_fd < 0 || unlockpt(outer_fd) < 0)
		return -errno;

	AUTO_CLOSE int inner_fd = ioctl(outer_fd, TIOCGPTPEER, OPEN_FLAGS);
	if (inner_fd < 0 || fchown(inner_fd, user->id, user->id) < 0 ||
	    tcgetattr(inner_fd, &modes) < 0)
		return -errno;

	/* So that Backspace erases a whole character. */
	modes.c_iflag |= IUTF8;
	if (tcsetattr(inner_fd, TCSANOW, &modes) < 0)
		return -errno;

	*ret_outer_fd = take_fd(&outer_fd);
	*ret_inner_fd = take_fd(&inner_fd);
	return 0;
}

int terminal_resize(int outer_fd, int columns, int rows)
{
	const struct winsize size = { .ws_col = (unsigned short)columns,
				      .ws_row = (unsigned short)rows };

	return ioctl(outer_fd, TIOCSWINSZ, &size) < 0 ? -errno : 0;
}

int terminal_signal(int outer_fd, int number)
{
	return ioctl(outer_fd, TIOCSIG, number) < 0 ? -errno : 0;
}

char terminal_end_of_file(int outer_fd)
{
	struct termios modes;

	return (char)(tcgetattr(outer_fd, &modes) == 0 ? modes.c_cc[VEOF] : CEOF);
}
