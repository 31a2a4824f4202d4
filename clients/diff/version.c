#include "clients/diff/version.h"

#include <string.h>

#include "clients/cli/copy.h"
#include "clients/diff/ignore.h"
#include "clients/diff/index.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define PIECE_SIZE (32 * MIB)

#define EXCLUDE_FILE ".git/info/exclude"

#define RULES_FILE_MAX MIB
#define RULES_TOTAL_MAX (64 * MIB)

void version_init(struct version *version, struct invocation *invocation, const char *parent,
		  const char *name)
{
	*version = (struct version){
		.invocation = invocation,
		.root = copy_join(parent, name),
		.rules = json_object(),
		.directories = json_object(),
	};
}

void version_finish(struct version *version)
{
	free(version->root);
	json_decref(version->rules);
	json_decref(version->directories);
	json_decref(version->tracked);
}

int version_read(const struct version *version, const char *path, size_t max, struct buffer *out)
{
	struct fault *fault = &version->invocation->fault;
	AUTO_FREE char *remote = copy_join(version->root, path);

	for (;;) {
		AUTO_ANSWER struct client_answer answer = { 0 };
		json_t *params = copy_params(remote);

		json_object_set_new(params, "offset", json_integer((json_int_t)out->size));
		json_object_set_new(params, "length", json_integer(PIECE_SIZE));
		int r = invocation_call(version->invocation, "file.read", params, &answer);
		if (r < 0)
			return r;
		if (field_integer(answer.result, "size") > (json_int_t)max ||
		    out->size + answer.data.size > max)
			return fault_set(fault, FAULT_TOO_LARGE,
					 "%.1000s is larger than %zu MiB: remove it or ignore it.",
					 remote, max / MIB);
		r = buffer_append(out, answer.data.data, answer.data.size);
		if (r < 0)
			return fault_errno(fault, r, "Cannot read %.1000s", remote);
		if (answer.data.size < PIECE_SIZE)
			return 0;
	}
}

/* As git has it, a link holds no rules. */
static int read_if_file(const struct version *version, const char *path, size_t max,
			struct buffer *out)
{
	AUTO_FREE char *remote = copy_join(version->root, path);
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(version->invocation, "file.stat", copy_params(remote), &answer);
	enum fault_kind kind = version->invocation->fault.kind;
	if (r < 0)
		return kind == FAULT_FILE_NOT_FOUND || kind == FAULT_INVALID_PATH ? 0 : r;
	if (!text_equal(field_text(answer.result, "type"), "file"))
		return 0;
	return version_read(version, path, max, out);
}

static int load_rules(struct version *version, const char *file)
{
	AUTO_BUFFER struct buffer text = { 0 };

	int r = read_if_file(version, file, RULES_FILE_MAX, &text);
	if (r < 0)
		return r;

	version->rules_size += text.size;
	if (version->rules_size > RULES_TOTAL_MAX ||
	    json_object_set_new_nocheck(
		    version->rules, file,
		    json_stringn_nocheck((const char *)text.data ?: "", text.size)) < 0)
		return fault_set(&version->invocation->fault, FAULT_TOO_LARGE,
				 "The .gitignore files in %s hold more than %zu MiB.",
				 version->root, RULES_TOTAL_MAX / MIB);
	return 0;
}

/* Returns a verdict or an error. */
static int ask_file(struct version *version, const char *file, const char *path, bool is_directory)
{
	int r = field_exists(version->rules, file) ? 0 : load_rules(version, file);
	if (r < 0)
		return r;

	const json_t *text = json_object_get(version->rules, file);
	return (int)ignore_judge(json_string_value(text), json_string_length(text), path,
				 is_directory);
}

/* The nearest file that has a say decides. */
static int ask_files(struct version *version, const char *path, bool is_directory)
{
	int r = IGNORE_UNDECIDED;

	for (int start = (int)strlen(path); start >= 0 && r == IGNORE_UNDECIDED; start--) {
		if (start > 0 && path[start - 1] != '/')
			continue;

		AUTO_FREE char *file = must_format("%.*s.gitignore", start, path);
		r = ask_file(version, file, path + start, is_directory);
	}
	if (r == IGNORE_UNDECIDED)
		r = ask_file(version, EXCLUDE_FILE, path, is_directory);
	return r < 0 ? r : r == IGNORE_IGNORED;
}

static int ignores_directory(struct version *version, const char *path)
{
	AUTO_FREE char *key = must_format("%s/", path);

	if (field_exists(version->directories, key))
		return field_is_true(version->directories, key);

	int r = ask_files(version, path, true);
	if (r >= 0)
		json_object_set_new_nocheck(version->directories, key, json_boolean(r));
	return r;
}

/* Paths come in order, so a directory that is not above this one is not needed again. */
static void forget_passed(json_t *known, const char *path)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(known, next, key, value)
		if (strncmp(key, path, (size_t)(basename(key) - key)) != 0 &&
		    !text_equal(key, EXCLUDE_FILE))
			json_object_del(known, key);
}

static int rules_ignore(struct version *version, const char *path)
{
	forget_passed(version->rules, path);
	forget_passed(version->directories, path);
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		AUTO_FREE char *directory = must_format("%.*s", (int)(slash - path), path);

		int r = ignores_directory(version, directory);
		if (r != 0)
			return r;
	}
	return ask_files(version, path, false);
}

static int load_index(struct version *version)
{
	AUTO_BUFFER struct buffer index = { 0 };

	int r = read_if_file(version, ".git/index", INDEX_SIZE_MAX, &index);
	if (r < 0)
		return r;

	json_t *paths = index_list(index.data, index.size);
	if (!paths && index.size > 0)
		log_line("warning: Cannot read %s/.git/index, so ignored files are left out even "
			 "if git tracks them.",
			 version->root);
	version->tracked = paths ?: json_object();
	return 0;
}

int version_ignores(struct version *version, const char *path)
{
	int r = rules_ignore(version, path);

	if (r <= 0)
		return r;
	r = version->tracked ? 0 : load_index(version);
	return r ?: !field_exists(version->tracked, path);
}
