#include "clients/diff/ignore.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns what follows the first name and its slash, or NULL after the last name. */
static const char *next_name(const char *path)
{
	const char *slash = strchr(path, '/');

	return slash ? slash + 1 : NULL;
}

static bool starts_with_any_depth(const char *pattern)
{
	size_t stars = pattern ? strspn(pattern, "*") : 0;

	return stars >= 2 && (pattern[stars] == '/' || !pattern[stars]);
}

static bool first_names_match(const char *pattern, const char *path)
{
	char glob[IGNORE_LINE_MAX + 1], name[NAME_MAX + 1];
	size_t length = strcspn(path, "/");

	if (length > NAME_MAX)
		return false;
	*(char *)mempcpy(name, path, length) = '\0';
	*(char *)mempcpy(glob, pattern, strcspn(pattern, "/")) = '\0';
	return fnmatch(glob, name, 0) == 0;
}

/* Only the last "**" is ever tried again, with one more name, so no pattern takes long. */
static bool paths_match(const char *pattern, const char *path)
{
	const char *retry_pattern = NULL, *retry_path = NULL;

	while (path) {
		if (starts_with_any_depth(pattern)) {
			pattern = retry_pattern = next_name(pattern);
			retry_path = path;
			if (!pattern)
				return true;
		} else if (pattern && first_names_match(pattern, path)) {
			pattern = next_name(pattern);
			path = next_name(path);
		} else if (retry_pattern) {
			pattern = retry_pattern;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	return !pattern;
}

/* Cuts the spaces at the end, but for those that a backslash keeps. Returns the new length. */
static size_t trim(char *rule)
{
	size_t kept = 0;

	for (size_t i = 0; rule[i]; i++) {
		if (rule[i] == '\\' && rule[i + 1])
			kept = ++i + 1;
		else if (rule[i] != ' ')
			kept = i + 1;
	}
	rule[kept] = '\0';
	return kept;
}

static bool rule_matches(char *rule, const char *path, bool is_directory)
{
	size_t length = trim(rule);

	if (length > 0 && rule[length - 1] == '/') {
		rule[length - 1] = '\0';
		if (!is_directory)
			return false;
	}
	if (!strchr(rule, '/'))
		return first_names_match(rule, basename(path));
	return paths_match(rule + (rule[0] == '/'), path);
}

enum ignore_verdict ignore_judge(const char *text, size_t size, const char *path, bool is_directory)
{
	const size_t mark = sizeof(BYTE_ORDER_MARK) - 1;
	enum ignore_verdict verdict = IGNORE_UNDECIDED;
	char rule[IGNORE_LINE_MAX + 1];
	size_t at = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;

	while (at < size) {
		const char *line = text + at;
		const char *end = memchr(line, '\n', size - at) ?: text + size;
		size_t length = (size_t)(end - line);

		at += length + 1;
		length -= length > 0 && line[length - 1] == '\r';
		if (length == 0 || length > IGNORE_LINE_MAX || line[0] == '#')
			continue;
		*(char *)mempcpy(rule, line, length) = '\0';
		if (rule_matches(rule + (line[0] == '!'), path, is_directory))
			verdict = line[0] == '!' ? IGNORE_KEPT : IGNORE_IGNORED;
	}
	return verdict;
}
