#include "common/own.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *must_exist(void *memory)
{
	if (!memory) {
		fputs("deskbox: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *must_alloc(size_t size)
{
	return must_exist(calloc(1, size));
}

char *must_strdup(const char *text)
{
	return must_exist(strdup(text));
}

char *must_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int r = vasprintf(&text, format, arguments);
	va_end(arguments);
	return must_exist(r < 0 ? NULL : text);
}
