#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

#define LOG_TEXT_MAX 2048

static const char *log_name = "deskbox";

void log_init(const char *name)
{
	log_name = name;
}

__attribute__((format(printf, 2, 0))) static void log_write(const char *cause, const char *format,
							    va_list arguments)
{
	AUTO_BUFFER struct buffer line = { 0 };
	char text[LOG_TEXT_MAX];
	int saved = errno;

	vsnprintf(text, sizeof(text), format, arguments);

	/* A single write, so that the lines of several processes do not mix. */
	if (buffer_printf(&line, "%s: ", log_name) == 0 &&
	    text_append_escaped(&line, text, strlen(text)) == 0 &&
	    buffer_printf(&line, "%s%s\n", cause ? ": " : "", cause ? cause : "") == 0)
		(void)file_write_all(STDERR_FILENO, line.data, line.size);
	errno = saved;
}

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_write(NULL, format, arguments);
	va_end(arguments);
}

int log_errno(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_write(strerror(-error), format, arguments);
	va_end(arguments);
	return error;
}
