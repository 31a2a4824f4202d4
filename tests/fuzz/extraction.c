/*
 * An input is lines of "KIND PATH TARGET", which become the parcels of a reader that may send
 * anything. They are written beside a canary, at which their links can point.
 */
#include "session/store/extraction.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/tree.h"
#include "tests/fuzz/fuzz.h"

#define LINES_MAX 24

static char home[] = "/tmp/deskbox-fuzz-XXXXXX";

/* Few names, so that they meet, and none that the host has. */
static char *spell(const char *code)
{
	static const char *const pieces[] = {
		"a", "b", "canary", "/", "/", "..", ".", WHITEOUT_PREFIX, WHITEOUT_OPAQUE, home,
	};
	struct buffer path = { 0 };

	for (; code && *code; code++)
		REQUIRE(buffer_append_text(
				&path, pieces[(uint8_t)(*code - '0') % ARRAY_SIZE(pieces)]) == 0);
	REQUIRE(buffer_terminate(&path) == 0);
	return (char *)path.memory;
}

static int send_entry(struct extraction *extraction, char kind, char *words)
{
	AUTO_FREE char *path = spell(strsep(&words, " "));
	AUTO_FREE char *target = spell(words);
	AUTO_BUFFER struct buffer bytes = { 0 };
	const struct parcel_entry entry = {
		.mode = ((uint32_t)kind << 12 & S_IFMT) | 0750,
		.flags = kind == 'L' ? PARCEL_IS_HARD_LINK : PARCEL_IS_SPARSE,
		.size = 100,
	};

	REQUIRE(buffer_append(&bytes, &entry, sizeof(entry)) == 0);
	REQUIRE(buffer_append(&bytes, path, strlen(path) + 1) == 0);
	REQUIRE(buffer_append(&bytes, target, strlen(target) + 1) == 0);
	return extraction_take(extraction, (struct parcel){ PARCEL_ENTRY, bytes.data, bytes.size });
}

/* The low bits of any other kind are the file's type: d directory, h file, j link, b device. */
static int send_line(struct extraction *extraction, char *line)
{
	static const uint8_t data[] = "\7\0\0\0\0\0\0\0data";
	static const uint8_t attribute[] = "user.overlay.redirect\0/a";

	switch (line[0]) {
	case '\0':
		return extraction->keeps_whiteouts
			       ? 0
			       : extraction_start_layer(extraction, extraction->root_fd);
	case 'W':
		return extraction_take(extraction,
				       (struct parcel){ PARCEL_DATA, data, sizeof(data) });
	case 'X':
		return extraction_take(extraction, (struct parcel){ PARCEL_ATTRIBUTE, attribute,
								    sizeof(attribute) });
	default:
		return send_entry(extraction, line[0], line + 1 + (line[1] == ' '));
	}
}

static int check_inside(int dir_fd, const char *name, void *context)
{
	const struct extraction *extraction = context;
	AUTO_FREE char *path = must_format("/proc/self/fd/%d/%s", dir_fd, name);
	struct stat status;

	REQUIRE(fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
	REQUIRE(!S_ISBLK(status.st_mode) && !S_ISSOCK(status.st_mode));
	REQUIRE(!S_ISCHR(status.st_mode) || (extraction->keeps_whiteouts && status.st_rdev == 0));
	REQUIRE(lgetxattr(path, "user.overlay.redirect", NULL, 0) < 0);

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	return fd < 0 ? 0 : tree_list(fd, check_inside, context);
}

static int check_outside(int dir_fd, const char *name, void *context)
{
	(void)dir_fd;
	(void)context;
	REQUIRE(text_equal(name, "root") || text_equal(name, "canary"));
	return 0;
}

static void extract(int home_fd, const uint8_t *data, size_t size, bool keeps_whiteouts)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct extraction extraction = EXTRACTION_EMPTY;
	struct fault fault = { 0 };
	char *rest = text;

	REQUIRE(mkdirat(home_fd, "root", 0700) == 0);
	AUTO_CLOSE int root_fd = tree_open(home_fd, "root");
	extraction.keeps_whiteouts = keeps_whiteouts;
	extraction.size_max = MIB;
	extraction.entries_max = 100;
	extraction.fault = &fault;

	int r = extraction_start_layer(&extraction, root_fd);
	for (int lines = 0; r == 0 && rest && lines < LINES_MAX; lines++)
		r = send_line(&extraction, strsep(&rest, "\n"));
	r = r ?: extraction_close_tree(&extraction);
	REQUIRE((r < 0) == (fault.message[0] != '\0'));
	REQUIRE(tree_list(root_fd, check_inside, &extraction) == 0);
	extraction_finish(&extraction);
	REQUIRE(tree_remove(home_fd, "root") == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stat before, after;

	memset(strrchr(home, '-') + 1, 'X', strlen("XXXXXX"));
	REQUIRE(mkdtemp(home));

	AUTO_CLOSE int home_fd = tree_open(AT_FDCWD, home);
	REQUIRE(file_create(home_fd, "canary", 0604, "", 0) == 0);
	REQUIRE(fstatat(home_fd, "canary", &before, AT_SYMLINK_NOFOLLOW) == 0);
	extract(home_fd, data, size, false);
	extract(home_fd, data, size, true);
	REQUIRE(fstatat(home_fd, "canary", &after, AT_SYMLINK_NOFOLLOW) == 0);
	REQUIRE(after.st_mode == before.st_mode && after.st_size == 0 &&
		after.st_ctim.tv_nsec == before.st_ctim.tv_nsec &&
		file_modified_ns(&after) == file_modified_ns(&before));
	REQUIRE(tree_list(home_fd, check_outside, NULL) == 0 && tree_remove(AT_FDCWD, home) == 0);
	return 0;
}
