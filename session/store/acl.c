#include "session/store/acl.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "common/limits.h"
#include "common/text.h"
#include "session/identity.h"

bool acl_is_name(const char *name)
{
	return text_equal(name, ACL_ACCESS_NAME) || text_equal(name, ACL_DEFAULT_NAME);
}

/* An ordinary user is the agent inside, where there is nobody else. */
static bool translate(uint8_t *value, size_t size, bool is_outward)
{
	struct posix_acl_xattr_entry entry;

	for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= size;
	     at += sizeof(entry)) {
		memcpy(&entry, value + at, sizeof(entry));

		uint32_t tag = le16toh(entry.e_tag), id = le32toh(entry.e_id);
		uint32_t own = tag == ACL_USER ? geteuid() : getegid();
		if ((tag != ACL_USER && tag != ACL_GROUP) ||
		    (geteuid() == 0 && id < IDENTITY_INSIDE_COUNT))
			continue;
		if (geteuid() == 0 || id != (is_outward ? own : AGENT_UID))
			return false;
		entry.e_id = htole32(is_outward ? AGENT_UID : own);
		memcpy(value + at, &entry, sizeof(entry));
	}
	return true;
}

bool acl_to_archive(uint8_t *value, size_t size)
{
	return translate(value, size, true);
}

bool acl_from_archive(uint8_t *value, size_t size)
{
	return translate(value, size, false);
}
