/* POSIX ACLs, in the form of their extended attributes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACL_ACCESS_NAME "system.posix_acl_access"
#define ACL_DEFAULT_NAME "system.posix_acl_default"

bool acl_is_name(const char *name);

/*
 * Between an archive, which has ids as a session sees them, and this process's store. These change
 * the value in place, and return false if it names a user or a group that the other side lacks.
 */
bool acl_to_archive(uint8_t *value, size_t size);
bool acl_from_archive(uint8_t *value, size_t size);
