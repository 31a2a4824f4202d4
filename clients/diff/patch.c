/* libgit2 finds the lines that differ. It knows no modes or links outside a repository. */
#include "clients/diff/patch.h"

#include <git2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "common/limits.h"
#include "common/own.h"

/* A larger file is sent whole, since comparing takes some fifty bytes for each line. */
#define TEXT_MAX (16 * MIB)

#define CONTEXT_LINES 3
#define BINARY_LINE_BYTES ((size_t)52)

static bool is_plain(unsigned char c)
{
	return c > ' ' && c < 0x7f && c != '"' && c != '\\';
}

/* git quotes no spaces, but reads them back with less guessing if they are. */
static int append_name(struct buffer *out, const char *lead, char side, const char *path)
{
	const char *rest = path;

	while (is_plain((unsigned char)*rest))
		rest++;
	if (!*rest)
		return buffer_printf(out, "%s%c/%s", lead, side, path);

	int r = buffer_printf(out, "%s\"%c/", lead, side);
	for (const unsigned char *c = (const unsigned char *)path; *c && r == 0; c++)
		r = buffer_printf(out, is_plain(*c) || *c == ' ' ? "%c" : "\\%03o", *c);
	return r ?: buffer_append_text(out, "\"");
}

static int append_label(struct buffer *out, const char *lead, char side, const char *path,
			enum patch_mode mode)
{
	int r = mode == PATCH_ABSENT ? buffer_printf(out, "%s/dev/null", lead)
				     : append_name(out, lead, side, path);

	return r ?: buffer_append_text(out, "\n");
}

static int append_modes(struct buffer *out, enum patch_mode before, enum patch_mode now)
{
	if (before == PATCH_ABSENT)
		return buffer_printf(out, "new file mode %o\n", now);
	if (now == PATCH_ABSENT)
		return buffer_printf(out, "deleted file mode %o\n", before);
	return before == now ? 0 : buffer_printf(out, "old mode %o\nnew mode %o\n", before, now);
}

static const char *bytes_of(const struct patch_side *side)
{
	return side->contents.size > 0 ? (const char *)side->contents.data : "";
}

static int append_hash(struct buffer *out, const char *lead, const struct patch_side *side)
{
	git_oid id = { 0 };

	if (side->mode != PATCH_ABSENT &&
	    git_odb_hash(&id, bytes_of(side), side->contents.size, GIT_OBJECT_BLOB) < 0)
		return -EIO;
	return buffer_printf(out, "%s%s", lead, git_oid_tostr_s(&id));
}

static int append_index(struct buffer *out, const struct patch_side *before,
			const struct patch_side *now)
{
	int r = append_hash(out, "index ", before) ?: append_hash(out, "..", now);

	if (r == 0 && before->mode == now->mode)
		r = buffer_printf(out, " %o", now->mode);
	return r ?: buffer_append_text(out, "\n");
}

/* A letter for the size, and then each four bytes as five digits in base 85. */
static int append_binary_line(struct buffer *out, const uint8_t *data, size_t size)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
	char line[1 + BINARY_LINE_BYTES / 4 * 5 + 1];
	size_t length = 0;

	line[length++] = digits[9 + size];
	for (size_t at = 0; at < size; at += 4, length += 5) {
		uint32_t group = 0;

		for (size_t i = at; i < at + 4; i++)
			group = group << 8 | (i < size ? data[i] : 0);
		for (size_t i = 5; i-- > 0; group /= 85)
			line[length + i] = digits[group % 85];
	}
	line[length++] = '\n';
	return buffer_append(out, line, length);
}

static int append_literal(struct buffer *out, const struct patch_side *side)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	uLongf size = compressBound(side->contents.size);

	if (buffer_reserve(&packed, size) < 0 ||
	    compress2(packed.data, &size, (const Bytef *)bytes_of(side), side->contents.size,
		      Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;

	int r = buffer_printf(out, "literal %zu\n", side->contents.size);
	for (size_t at = 0; at < size && r == 0; at += BINARY_LINE_BYTES)
		r = append_binary_line(out, packed.data + at, MIN(size - at, BINARY_LINE_BYTES));
	return r ?: buffer_append_text(out, "\n");
}

static int on_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *out)
{
	(void)delta;
	return buffer_printf(out, "@@ -%d,%d +%d,%d @@\n", hunk->old_start, hunk->old_lines,
			     hunk->new_start, hunk->new_lines);
}

/* The note that a last line has no newline comes as a line too, with an origin of its own. */
static int on_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
		   const git_diff_line *line, void *out)
{
	bool is_note = line->origin != GIT_DIFF_LINE_CONTEXT &&
		       line->origin != GIT_DIFF_LINE_ADDITION &&
		       line->origin != GIT_DIFF_LINE_DELETION;

	(void)delta;
	(void)hunk;
	return (is_note ? 0 : buffer_append(out, &line->origin, 1))
		       ?: buffer_append(out, line->content, line->content_len);
}

static int append_text(struct buffer *out, const char *path, const struct patch_side *before,
		       const struct patch_side *now)
{
	git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
		.context_lines = CONTEXT_LINES,
	};

	if (append_label(out, "--- ", 'a', path, before->mode) < 0 ||
	    append_label(out, "+++ ", 'b', path, now->mode) < 0 ||
	    git_diff_buffers(bytes_of(before), before->contents.size, NULL, bytes_of(now),
			     now->contents.size, NULL, &options, NULL, NULL, on_hunk, on_line,
			     out) != 0)
		return -ENOMEM;
	return 0;
}

static bool is_binary(const struct patch_side *side)
{
	return side->contents.size > TEXT_MAX || memchr(bytes_of(side), 0, side->contents.size);
}

int patch_append(struct buffer *out, const char *path, const struct patch_side *before,
		 const struct patch_side *now)
{
	static const struct patch_side absent;
	bool is_same = before->contents.size == now->contents.size &&
		       memcmp(bytes_of(before), bytes_of(now), now->contents.size) == 0;

	if (is_same && before->mode == now->mode)
		return 0;
	if (before->mode != PATCH_ABSENT && now->mode != PATCH_ABSENT &&
	    (before->mode == PATCH_LINK) != (now->mode == PATCH_LINK))
		return patch_append(out, path, before, &absent)
			       ?: patch_append(out, path, &absent, now);

	int r = append_name(out, "diff --git ", 'a', path)
			?: append_name(out, " ", 'b', path)
			?: buffer_append_text(out, "\n")
			?: append_modes(out, before->mode, now->mode);
	if (r < 0 || is_same)
		return r;
	if (!is_binary(before) && !is_binary(now))
		return append_index(out, before, now) ?: append_text(out, path, before, now);
	return append_index(out, before, now)
		       ?: buffer_append_text(out, "GIT binary patch\n")
		       ?: append_literal(out, now)
		       ?: append_literal(out, before);
}
