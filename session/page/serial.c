#include "session/page/serial.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/daemon.h"
#include "session/page/memo.h"

#define FILE_SIZE_MAX 32
#define NUMBER_MAX (1LL << 48)

static char *path_of(const struct serial *serial)
{
	return must_format(DAEMON_DIRECTORY "/%s.serial", serial->name);
}

/* Any command may have changed the file. */
static json_int_t read_reserved(const struct serial *serial)
{
	AUTO_FREE char *path = path_of(serial);
	AUTO_BUFFER struct buffer text = { 0 };
	long long reserved;

	if (file_read(AT_FDCWD, path, FILE_SIZE_MAX, &text) < 0 || buffer_terminate(&text) < 0 ||
	    text_parse_integer((const char *)text.data, 0, NUMBER_MAX, &reserved) < 0)
		return 0;
	return reserved;
}

/* Ever more at a time, so that small numbers stay small and large ones cost few writes. */
static void reserve(struct serial *serial)
{
	AUTO_FREE char *path = path_of(serial);

	serial->last = serial_last(serial);
	serial->reserved = serial->last + 1 + serial->last / 4;

	AUTO_FREE char *text = must_format("%lld", serial->reserved);
	(void)memo_write(path, text);
}

json_int_t serial_next(struct serial *serial)
{
	if (serial->last == serial->reserved)
		reserve(serial);
	return ++serial->last;
}

json_int_t serial_last(const struct serial *serial)
{
	return serial->reserved ? serial->last : read_reserved(serial);
}
