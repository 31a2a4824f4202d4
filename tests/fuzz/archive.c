/*
 * An input is an archive. One that starts with a line "--NAME" is a recipe for one, so that the
 * search gets past checksums: each such line starts a member, and $N is the digest of member N.
 */
#include <sys/mman.h>

#include "common/file.h"
#include "common/own.h"
#include "session/digest.h"
#include "session/unpack/image.h"
#include "session/unpack/tar.h"
#include "tests/fuzz/fuzz.h"

#define MEMBERS_MAX 10
#define MARK "\n--"

struct recipe {
	struct archive *out;
	char digests[MEMBERS_MAX][PARCEL_DIGEST_SIZE];
	size_t count;
};

static void substitute(const struct recipe *recipe, const char *at, const char *end,
		       struct buffer *out)
{
	for (; at < end; at++) {
		if (*at == '$' && at + 1 < end && (size_t)(at[1] - '0') <= recipe->count &&
		    at[1] - '0' < MEMBERS_MAX)
			REQUIRE(buffer_append_text(out, recipe->digests[*++at - '0'] +
								strlen("sha256:")) == 0);
		else
			REQUIRE(buffer_append(out, at, 1) == 0);
	}
	REQUIRE(buffer_terminate(out) == 0);
}

/* A name of the form "PATH>TARGET" is a link. */
static void add_member(struct recipe *recipe, const char *start, const char *end)
{
	const char *newline = memchr(start, '\n', (size_t)(end - start)) ?: end;
	struct archive_entry *entry = archive_entry_new();
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer content = { 0 };

	substitute(recipe, newline + (newline < end), end, &content);
	digest_of(content.data, content.size, recipe->digests[recipe->count]);
	substitute(recipe, start, newline, &name);
	recipe->count++;

	char *target = (char *)name.data;
	archive_entry_set_pathname(entry, strsep(&target, ">"));
	archive_entry_set_mode(entry, target ? AE_IFLNK : AE_IFREG);
	archive_entry_set_symlink(entry, target);
	archive_entry_set_size(entry, (la_int64_t)content.size);
	if (archive_write_header(recipe->out, entry) == ARCHIVE_OK)
		archive_write_data(recipe->out, content.data, content.size);
	archive_entry_free(entry);
}

static void cook(const char *at, const char *end, int fd)
{
	struct recipe recipe = { .out = archive_write_new() };

	REQUIRE(archive_write_set_format_gnutar(recipe.out) == ARCHIVE_OK);
	REQUIRE(archive_write_open_fd(recipe.out, fd) == ARCHIVE_OK);
	while (at && recipe.count < MEMBERS_MAX) {
		const char *next = memmem(at, (size_t)(end - at), MARK, strlen(MARK));

		add_member(&recipe, at, next ?: end);
		at = next ? next + strlen(MARK) : NULL;
	}
	archive_write_free(recipe.out);
}

static void check_parcels(struct buffer *sent)
{
	struct parcel parcel = { .type = PARCEL_PROGRESS };
	bool has_about = false, has_layer = false;
	const char *text;

	while (sent->size > 0) {
		REQUIRE(parcel.type != PARCEL_END && parcel.type != PARCEL_FAULT);

		ssize_t size = parcel_parse(sent->data, sent->size, &parcel);
		REQUIRE(size > 0);
		buffer_consume(sent, (size_t)size);
		REQUIRE(parcel.type != PARCEL_ABOUT || !has_about);
		REQUIRE(parcel.type != PARCEL_LAYER || has_about);
		REQUIRE(parcel.type != PARCEL_ENTRY || has_layer);
		has_about |= parcel.type == PARCEL_ABOUT;
		has_layer |= parcel.type == PARCEL_LAYER;
	}
	REQUIRE(parcel_take_text(&parcel, &text) && *text);
	REQUIRE(parcel.type == PARCEL_END
			? parcel_is_digest(text)
			: parcel.type == PARCEL_FAULT && text[strlen(text) - 1] == '.');
}

static void read_archive(int fd, bool wants_layers, const char *tag)
{
	AUTO_CLOSE int spool_fd = memfd_create("spool", MFD_CLOEXEC);
	AUTO_CLOSE int out_fd = memfd_create("parcels", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer sent = { 0 };
	struct reading reading = {
		.archive_fd = fd,
		.spool_fd = spool_fd,
		.out_fd = out_fd,
		.wants_layers = wants_layers,
		.size_max = MIB,
		.tag = tag,
	};

	REQUIRE(lseek(fd, 0, SEEK_SET) == 0 && image_send(&reading) == 0);
	REQUIRE(lseek(spool_fd, 0, SEEK_END) <= (off_t)MIB);
	REQUIRE(lseek(out_fd, 0, SEEK_SET) == 0 && file_read_all(out_fd, 64 * MIB, &sent) == 0);
	check_parcels(&sent);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("archive", MFD_CLOEXEC);

	if (size >= 2 && memcmp(data, "--", 2) == 0)
		cook((const char *)data + 2, (const char *)data + size, fd);
	else
		REQUIRE(file_write_all(fd, data, size) == 0);
	read_archive(fd, false, NULL);
	read_archive(fd, false, "a:1");
	read_archive(fd, true, NULL);
	return 0;
}
