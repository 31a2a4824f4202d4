#include "session/store/pax.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <tar.h>

#include "common/base64.h"
#include "common/own.h"
#include "common/percent.h"

#define TYPE_RECORDS 'x'

struct header {
	char name[100], mode[8], uid[8], gid[8], size[12], modified[12], checksum[8];
	char type;
	char target[100];
	char magic[TMAGLEN], version[TVERSLEN];
	char unused[247];
};

_Static_assert(sizeof(struct header) == PAX_BLOCK_SIZE, "A header is one block.");

/* A record starts with its own length, the digits of which count too. */
static int add_record(struct buffer *records, const char *key, const void *value, size_t size)
{
	size_t rest = strlen(key) + size + strlen(" =\n"), length = rest;

	while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length))
		length++;
	return buffer_printf(records, "%zu %s=", length, key)
		       ?: buffer_append(records, value, size) ?: buffer_append_text(records, "\n");
}

static int add_text(struct buffer *records, const char *key, const char *text)
{
	return add_record(records, key, text, strlen(text));
}

static int add_number(struct buffer *records, const char *key, int64_t number)
{
	AUTO_FREE char *text = must_format("%" PRId64, number);

	return add_text(records, key, text);
}

/* The usual key cannot hold a name with "=". */
static int add_encoded_attribute(struct buffer *attributes, const char *name, const void *value,
				 size_t size)
{
	AUTO_BUFFER struct buffer key = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	return buffer_append_text(&key, "LIBARCHIVE.xattr.")
		       ?: percent_encode(&key, name)
		       ?: base64_encode(&text, value, size)
		       ?: add_record(attributes, (const char *)key.data, text.data, text.size);
}

int pax_add_attribute(struct buffer *attributes, const char *name, const void *value, size_t size)
{
	AUTO_FREE char *key = must_format("SCHILY.xattr.%s", name);

	return strchr(name, '=') ? add_encoded_attribute(attributes, name, value, size)
				 : add_record(attributes, key, value, size);
}

/* These return whether the field can hold it. If not, it gets a stand-in. */
static bool put_octal(char *field, size_t size, int64_t number)
{
	bool fits = number >= 0 && number < INT64_C(1) << (3 * (size - 1));

	snprintf(field, size, "%0*" PRIo64, (int)size - 1, fits ? (uint64_t)number : 0);
	return fits;
}

static bool put_text(char *field, size_t size, const char *text)
{
	memcpy(field, text, strnlen(text, size));
	return strlen(text) <= size;
}

#define PUT_OCTAL(field, number) put_octal(field, sizeof(field), number)
#define PUT_TEXT(field, text) put_text(field, sizeof(field), text)

static int append_padded(struct buffer *out, const void *data, size_t size)
{
	static const char zeroes[PAX_BLOCK_SIZE];

	return buffer_append(out, data, size) ?: buffer_append(out, zeroes, pax_padding(size));
}

static int append_header(struct buffer *out, struct header *header)
{
	int64_t sum = 0;

	memcpy(header->magic, TMAGIC, TMAGLEN);
	memcpy(header->version, TVERSION, TVERSLEN);
	memset(header->checksum, ' ', sizeof(header->checksum));
	for (size_t i = 0; i < sizeof(*header); i++)
		sum += ((const uint8_t *)header)[i];
	put_octal(header->checksum, sizeof(header->checksum) - 1, sum);
	return buffer_append(out, header, sizeof(*header));
}

static int append_records(struct buffer *out, const struct buffer *records)
{
	struct header header = { .name = "PaxHeader", .mode = "0000644", .type = TYPE_RECORDS };

	if (records->size > PAX_RECORDS_MAX)
		return -E2BIG;
	PUT_OCTAL(header.uid, 0);
	PUT_OCTAL(header.gid, 0);
	PUT_OCTAL(header.modified, 0);
	PUT_OCTAL(header.size, (int64_t)records->size);
	return append_header(out, &header) ?: append_padded(out, records->data, records->size);
}

/* The map ends with an empty extent at the file's end. *ret_size is of the map and the data. */
static int map_extents(const struct pax_entry *entry, struct buffer *map, int64_t *ret_size)
{
	const struct pax_extent *extents = (const void *)entry->extents->data;
	size_t count = entry->extents->size / sizeof(*extents);
	int64_t size = 0;

	int r = buffer_printf(map, "%zu\n", count + 1);
	for (size_t i = 0; i < count && r == 0; i++) {
		r = buffer_printf(map, "%" PRId64 "\n%" PRId64 "\n", extents[i].offset,
				  extents[i].size);
		size += extents[i].size;
	}
	r = r ?: buffer_printf(map, "%" PRId64 "\n0\n", entry->size);
	*ret_size = size + (int64_t)(map->size + pax_padding(map->size));
	return r;
}

static char find_type(const struct pax_entry *entry)
{
	if (entry->original)
		return LNKTYPE;
	if (S_ISDIR(entry->mode))
		return DIRTYPE;
	return S_ISLNK(entry->mode) ? SYMTYPE : S_ISFIFO(entry->mode) ? FIFOTYPE : REGTYPE;
}

static int put_numbers(const struct pax_entry *entry, int64_t size, struct header *header,
		       struct buffer *records)
{
	AUTO_FREE char *time =
		must_format("%jd.%09ld", (intmax_t)entry->modified.tv_sec, entry->modified.tv_nsec);
	int r = 0;

	PUT_OCTAL(header->mode, entry->mode & ALLPERMS);
	if (!PUT_OCTAL(header->uid, entry->uid))
		r = add_number(records, "uid", entry->uid);
	if (!PUT_OCTAL(header->gid, entry->gid))
		r = r ?: add_number(records, "gid", entry->gid);
	if (!PUT_OCTAL(header->size, size))
		r = r ?: add_number(records, "size", size);
	if (!PUT_OCTAL(header->modified, entry->modified.tv_sec) || entry->modified.tv_nsec)
		r = r ?: add_text(records, "mtime", time);
	return r;
}

/* A reader that knows no holes must not take the map and the data for the file itself. */
static int put_names(const struct pax_entry *entry, struct header *header, struct buffer *records)
{
	AUTO_FREE char *path = must_format("%s%s", entry->path, S_ISDIR(entry->mode) ? "/" : "");
	const char *target = entry->original ?: entry->target ?: "";

	int r = PUT_TEXT(header->target, target) ? 0 : add_text(records, "linkpath", target);
	if (!entry->extents)
		return r ?: PUT_TEXT(header->name, path) ? 0 : add_text(records, "path", path);

	PUT_TEXT(header->name, "GNUSparseFile.0/data");
	return r
		       ?: add_number(records, "GNU.sparse.major", 1)
		       ?: add_number(records, "GNU.sparse.minor", 0)
		       ?: add_text(records, "GNU.sparse.name", path)
		       ?: add_number(records, "GNU.sparse.realsize", entry->size);
}

int pax_format(const struct pax_entry *entry, struct buffer *out)
{
	struct header header = { .type = find_type(entry) };
	AUTO_BUFFER struct buffer records = { 0 };
	AUTO_BUFFER struct buffer map = { 0 };
	int64_t size = entry->size;

	int r = entry->extents ? map_extents(entry, &map, &size) : 0;
	r = r ?: put_numbers(entry, size, &header, &records) ?: put_names(entry, &header, &records);
	if (r == 0 && entry->attributes)
		r = buffer_append(&records, entry->attributes->data, entry->attributes->size);
	if (r == 0 && records.size > 0)
		r = append_records(out, &records);
	return r ?: append_header(out, &header) ?: append_padded(out, map.data, map.size);
}
