/* libgit2 reads only files, and none that is sparse, has SHA-256 hashes or lacks its checksum. */
#include "clients/diff/index.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"

#define HEADER_SIZE 12
#define STATUS_SIZE 40
#define SHA1_SIZE 20
#define SHA256_SIZE 32
#define FLAGS_SIZE 2
#define ENTRY_ALIGNMENT ((size_t)8)

#define FLAG_EXTENDED 0x4000
#define FLAG_LENGTH 0x0fff

struct reader {
	const uint8_t *data;
	size_t size, at;
	size_t hash_size;
	bool abbreviates;

	char path[PATH_MAX];
	size_t length;
};

static size_t number_at(const uint8_t *data, size_t size)
{
	size_t number = 0;

	while (size-- > 0)
		number = number << 8 | *data++;
	return number;
}

/* Leaves in path what the next one has in common with it. */
static bool shorten(struct reader *reader)
{
	for (size_t count = 0; reader->at < reader->size; count = (count + 1) << 7) {
		uint8_t byte = reader->data[reader->at++];

		count |= byte & 0x7f;
		if (count > reader->length)
			return false;
		if (byte < 0x80) {
			reader->length -= count;
			return true;
		}
	}
	return false;
}

static bool read_entry(struct reader *reader)
{
	size_t start = reader->at;

	reader->at += STATUS_SIZE + reader->hash_size + FLAGS_SIZE;
	if (reader->at > reader->size)
		return false;

	size_t flags = number_at(reader->data + reader->at - FLAGS_SIZE, FLAGS_SIZE);
	reader->at += flags & FLAG_EXTENDED ? FLAGS_SIZE : 0;
	if (!reader->abbreviates)
		reader->length = 0;
	if ((reader->abbreviates && !shorten(reader)) || reader->at >= reader->size)
		return false;

	const char *rest = (const char *)reader->data + reader->at;
	size_t room = MIN(reader->size - reader->at, sizeof(reader->path) - reader->length);
	size_t length = strnlen(rest, room);
	if (length == room)
		return false;
	memcpy(reader->path + reader->length, rest, length + 1);
	reader->length += length;
	reader->at += length + 1;
	if (!reader->abbreviates)
		reader->at = start + roundup(reader->at - start, ENTRY_ALIGNMENT);
	return reader->length == (flags & FLAG_LENGTH);
}

static json_t *list_with(const uint8_t *data, size_t size, size_t hash_size)
{
	size_t version = number_at(data + 4, 4), total = 0;
	struct reader reader = { .data = data,
				 .size = size,
				 .at = HEADER_SIZE,
				 .hash_size = hash_size,
				 .abbreviates = version == 4 };
	AUTO_JSON json_t *paths = json_object();

	if (version < 2 || version > 4)
		return NULL;
	for (size_t count = number_at(data + 8, 4); count > 0; count--) {
		if (!read_entry(&reader))
			return NULL;
		total += reader.length;
		if (total > INDEX_SIZE_MAX ||
		    json_object_set_new_nocheck(paths, reader.path, json_true()) < 0)
			return NULL;
	}
	return take_ptr(&paths);
}

/* The file does not say which hash it has, but with the wrong one the paths' lengths do not fit. */
json_t *index_list(const uint8_t *data, size_t size)
{
	if (size < HEADER_SIZE || memcmp(data, "DIRC", 4) != 0)
		return NULL;
	return list_with(data, size, SHA1_SIZE) ?: list_with(data, size, SHA256_SIZE);
}
