#include "session/guest/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/field.h"
#include "common/filename.h"
#include "common/folder.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/daemon.h"
#include "session/guest/words.h"

char *path_param(const json_t *params, const char *name, struct fault *fault)
{
	if (words_check_path(json_object_get(params, name), fault) < 0)
		return NULL;
	return filename_unescape(field_text(params, name));
}

json_t *path_to_json(const char *path)
{
	AUTO_FREE char *text = filename_escape(path);

	return json_string_nocheck(text);
}

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);

	while (length > 0 && directory[length - 1] == '/')
		length--;
	return must_format("%.*s/%s", (int)length, directory, name);
}

bool path_is_clutter(const char *path)
{
	static const char *const clutter[] = {
		"/dev",		  "/proc",	    "/sys",
		DAEMON_DIRECTORY, FOLDER_ORIGINALS, AGENT_HOME "/.cache/deskbox-chromium",
		CHROMIUM_PROFILE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(clutter); i++)
		if (strcmp(clutter[i], path) == 0)
			return true;
	return false;
}

int path_open_directory(const char *path, const char *verb, struct fault *fault)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? path_fault(fault, -errno, verb, path) : fd;
}

static enum fault_kind kind_of(int error)
{
	switch (-error) {
	case ENOENT:
		return FAULT_FILE_NOT_FOUND;
	case EACCES:
	case EPERM:
	case EROFS:
	case EBUSY:
	case ETXTBSY:
		return FAULT_PERMISSION_DENIED;
	case EISDIR:
		return FAULT_IS_DIRECTORY;
	case ENOTDIR:
	case ELOOP:
	case ENAMETOOLONG:
	case ENOTEMPTY:
	case EEXIST:
		return FAULT_INVALID_PATH;
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return FAULT_NO_SPACE;
	default:
		return FAULT_INTERNAL;
	}
}

int path_fault(struct fault *fault, int error, const char *verb, const char *path)
{
	path_refuse(fault, kind_of(error), verb, path, "%s", strerror(-error));
	return error;
}

int path_refuse(struct fault *fault, enum fault_kind kind, const char *verb, const char *path,
		const char *format, ...)
{
	AUTO_FREE char *text = filename_escape(path);
	char cause[FAULT_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return fault_set(fault, kind, "Cannot %s %.1000s: %s.", verb, text, cause);
}
