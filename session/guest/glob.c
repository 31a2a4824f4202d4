#include "session/guest/glob.h"

#include <ctype.h>
#include <string.h>

#include "common/buffer.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"

/* A glob on its way to a regular expression. */
struct translation {
	const char *start;
	const char *at;
	int open_braces;
	const char *complaint;
	struct buffer out;
	int error;
};

static void put(struct translation *t, const char *text)
{
	t->error = t->error ?: buffer_append_text(&t->out, text);
}

/* Takes one byte, or a backslash and one byte, as standing for itself. */
static void take_literal(struct translation *t)
{
	if (t->at[0] == '\\' && t->at[1])
		t->at++;
	if (ispunct((unsigned char)*t->at))
		put(t, "\\");
	put(t, (const char[]){ *t->at++, '\0' });
}

/* Takes "[:alpha:]" or the like, if that comes next. */
static bool take_named_class(struct translation *t)
{
	const char *name = text_after(t->at, "[:");
	const char *end =
		name ? text_after(name + strspn(name, "abcdefghijklmnopqrstuvwxyz"), ":]") : NULL;
	if (!end)
		return false;

	t->error = t->error ?: buffer_append(&t->out, t->at, (size_t)(end - t->at));
	t->at = end;
	return true;
}

static void take_class(struct translation *t)
{
	bool negated = t->at[1] == '!' || t->at[1] == '^';

	t->at += negated ? 2 : 1;
	put(t, negated ? "(?!/)[^" : "(?!/)[");
	for (const char *first = t->at; *t->at && (*t->at != ']' || t->at == first);) {
		if (*t->at == '-') {
			put(t, "-");
			t->at++;
		} else if (!take_named_class(t)) {
			take_literal(t);
		}
	}
	if (*t->at)
		t->at++;
	else
		t->complaint = "a \"[\" with no \"]\"";
	put(t, "]");
}

/* Two stars cross directories only where they are a whole name. */
static void take_stars(struct translation *t)
{
	const char *edges = t->open_braces > 0 ? "/{,}" : "/";
	size_t count = strspn(t->at, "*");
	bool is_deep = count > 1 && (t->at == t->start || strchr(edges, t->at[-1])) &&
		       strchr(edges, t->at[count]);

	t->at += count;
	if (is_deep && *t->at == '/') {
		put(t, "(?:.*/)?");
		t->at++;
	} else {
		put(t, is_deep ? ".*" : "[^/]*");
	}
}

/* What the next character becomes, if it is special all by itself. */
static const char *translate_mark(struct translation *t)
{
	switch (*t->at) {
	case '?':
		return "[^/]";
	case '{':
		t->open_braces++;
		return "(?:";
	case ',':
		return t->open_braces > 0 ? "|" : NULL;
	case '}':
		if (t->open_braces == 0)
			return NULL;
		t->open_braces--;
		return ")";
	default:
		return NULL;
	}
}

static void translate(struct translation *t)
{
	put(t, "(?s)\\A");
	while (*t->at) {
		const char *mark = translate_mark(t);

		if (mark) {
			put(t, mark);
			t->at++;
		} else if (*t->at == '*') {
			take_stars(t);
		} else if (*t->at == '[') {
			take_class(t);
		} else {
			take_literal(t);
		}
	}
	put(t, "\\z");
	if (t->open_braces > 0)
		t->complaint = "a \"{\" with no \"}\"";
	t->error = t->error ?: buffer_terminate(&t->out);
}

struct pattern *glob_compile(const char *glob, const char *name, struct fault *fault)
{
	AUTO_FREE char *what = must_format("The glob in \"%s\"", name);
	struct translation t = { .start = glob, .at = glob };
	struct pattern *pattern = NULL;

	translate(&t);
	if (t.error < 0)
		fault_errno(fault, t.error, "Cannot prepare the search");
	else if (t.complaint)
		fault_format(fault, FAULT_INVALID_PARAMS,
			     "%s has %s: close it, or put a backslash before it.", what,
			     t.complaint);
	else
		pattern = pattern_new((const char *)t.out.data, PATTERN_PREFIXES, what, fault);
	buffer_finish(&t.out);
	return pattern;
}

struct pattern *glob_compile_filter(const char *glob, const char *name, struct fault *fault)
{
	AUTO_FREE char *anywhere = must_format("**/%s", glob);

	return glob_compile(strchr(glob, '/') ? text_after(glob, "./") ?: glob : anywhere, name,
			    fault);
}

size_t glob_fixed_length(const char *glob)
{
	const char *slash = memrchr(glob, '/', strcspn(glob, "*?[{\\"));

	return slash ? (size_t)(slash + 1 - glob) : 0;
}

int glob_matches(struct pattern *glob, const char *path)
{
	size_t start, size = 0;

	while (path[size] && isascii(path[size]))
		size++;
	if (!path[size])
		return pattern_find(glob, path, size, &start);

	AUTO_FREE char *text = filename_escape(path);
	return pattern_find(glob, text, strlen(text), &start);
}

bool glob_may_match_below(struct pattern *glob, const char *directory)
{
	AUTO_FREE char *text = filename_escape(directory);
	AUTO_FREE char *prefix = must_format("%s/", text);

	return pattern_may_continue(glob, prefix);
}
