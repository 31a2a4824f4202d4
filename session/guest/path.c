#include "session/guest/path.h"

#include <string.h>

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
	fault_format(fault, kind_of(error), "Cannot %s %.1000s: %s.", verb, path, strerror(-error));
	return error;
}
