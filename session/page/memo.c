#include "session/page/memo.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/own.h"

int memo_write(const char *path, const char *text)
{
	AUTO_FREE char *draft = must_format("%s.new", path);

	unlink(draft);
	int r = file_create(AT_FDCWD, draft, 0600, text, strlen(text));
	if (r < 0)
		return r;
	return rename(draft, path) < 0 ? -errno : 0;
}

int memo_write_json(const char *path, const json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT);

	int r = text ? memo_write(path, text) : -ENOMEM;
	if (r < 0)
		unlink(path);
	return r;
}

json_t *memo_read_json(const char *path, size_t size_max)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, size_max, &text) < 0)
		return NULL;
	return json_loadb((const char *)text.data, text.size, 0, NULL);
}
