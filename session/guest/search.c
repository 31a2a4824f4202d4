#include "session/guest/search.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/glob.h"
#include "session/guest/lines.h"
#include "session/guest/listing.h"
#include "session/guest/path.h"
#include "session/guest/regular.h"
#include "session/guest/walk.h"

/* Of a longer line, a result has this many bytes, starting a little before the match. */
#define EXCERPT_SIZE 1000
#define EXCERPT_LEAD 200

struct search {
	char *path;	     /* Where the walk starts. */
	char *real_path;     /* The same through no link. */
	const char *current; /* The entry being looked at, from there, or NULL for path itself. */
	struct pattern *wanted; /* Globs, each of which may be NULL. */
	struct pattern *excluded;
	bool wants_directories;
	struct lines lines;
	struct listing matches;
	size_t skipped;
};

#define AUTO_SEARCH __attribute__((cleanup(search_finish)))

static void search_finish(struct search *search)
{
	free(search->path);
	free(search->real_path);
	pattern_free(&search->wanted);
	pattern_free(&search->excluded);
	pattern_free(&search->lines.pattern);
	buffer_finish(&search->lines.window);
}

static int compile_filter(struct pattern **ret, const json_t *params, const char *name,
			  struct fault *fault)
{
	const char *glob = field_text(params, name);

	*ret = glob ? glob_compile_filter(glob, name, fault) : NULL;
	return glob && !*ret ? -EINVAL : 0;
}

static int search_init(struct search *search, const json_t *params, json_t *result,
		       struct fault *fault)
{
	search->matches = listing_start(result, "matches", params);
	search->path = path_param(params, "path", fault);
	return search->path ? compile_filter(&search->excluded, params, "exclude", fault) : -EINVAL;
}

/* r is what the search ended with. */
static int conclude(const struct search *search, int r, struct fault *fault)
{
	json_object_set_new(search->matches.result, "skipped",
			    json_integer((json_int_t)search->skipped));
	if (r == -E2BIG)
		return path_refuse(fault, FAULT_INVALID_PARAMS, "search", search->path,
				   "the pattern backtracks too much, so give it fewer repeats that "
				   "can match the same text");
	if (r == -EMSGSIZE)
		return path_refuse(fault, FAULT_TOO_LARGE, "search", search->path,
				   "it has a line of more than 16 MiB, so use a command");
	return r < 0 ? path_fault(fault, r, "search", search->path) : 0;
}

static json_t *current_path(const struct search *search)
{
	AUTO_FREE char *path = search->current ? path_join(search->path, search->current) : NULL;

	return path_to_json(path ?: search->path);
}

static int count_unreadable(const struct walk_entry *entry, int error, void *context)
{
	struct search *search = context;

	(void)entry;
	search->skipped += error < 0 && error != -ENOENT;
	return WALK_ON;
}

static bool is_clutter(const struct search *search, const struct walk_entry *entry)
{
	AUTO_FREE char *path = path_join(search->real_path, entry->path);

	return path_is_clutter(path);
}

static int search_tree(struct search *search, int fd,
		       int (*visit)(const struct walk_entry *, void *))
{
	search->real_path = realpath(search->path, NULL);
	if (!search->real_path)
		return -errno;
	return walk_run(&(struct walk){ visit, count_unreadable, .context = search }, fd);
}

/* Returns 1 if the entry passes both globs, 0 if not, or an error. *ret_step is how to go on. */
static int judge(struct search *search, const struct walk_entry *entry, int *ret_step)
{
	search->current = entry->path;
	*ret_step = WALK_OVER;

	int r = search->excluded ? glob_matches(search->excluded, entry->path) : 0;
	if (r != 0)
		return MIN(r, 0);

	if (entry->type == DT_DIR && !is_clutter(search, entry) &&
	    (!search->wanted || glob_may_match_below(search->wanted, entry->path)))
		*ret_step = WALK_ON;
	return search->wanted ? glob_matches(search->wanted, entry->path) : 1;
}

static int glob_entry(const struct walk_entry *entry, void *context)
{
	struct search *search = context;
	int step;

	int r = judge(search, entry, &step);
	if (r < 0)
		return r;
	if (r == 0 || (search->wants_directories && entry->type != DT_DIR))
		return step;
	return listing_add(&search->matches, current_path(search)) ? step : WALK_STOP;
}

/*
 * Moves the directories at the start of the glob to search->path, and returns the rest. So they may
 * be links or "..", and the walk starts as deep as it can.
 */
static const char *take_fixed_part(struct search *search, const char *glob)
{
	for (const char *rest; (rest = text_after(glob, "./"));)
		glob = rest + strspn(rest, "/");

	size_t length = glob_fixed_length(glob);
	AUTO_FREE char *text = must_format("%.*s", (int)length, glob);
	AUTO_FREE char *fixed = filename_unescape(text);
	AUTO_FREE char *start = search->path;

	search->path = fixed[0] == '/' ? take_ptr(&fixed) : path_join(start, fixed);
	return glob + length;
}

int search_glob(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault)
{
	AUTO_SEARCH struct search search = { 0 };
	AUTO_FREE char *glob = must_strdup(field_text(call->params, "pattern") ?: "");

	(void)tail;
	if (search_init(&search, call->params, result, fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int start_fd = path_open_directory(search.path, "search", fault);
	if (start_fd < 0)
		return start_fd;

	for (size_t size = strlen(glob); size > 1 && glob[size - 1] == '/'; glob[--size] = '\0')
		search.wants_directories = true;
	search.wanted = glob_compile(take_fixed_part(&search, glob), "pattern", fault);
	if (!search.wanted)
		return -EINVAL;

	AUTO_CLOSE int fd = open(search.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return conclude(&search, errno == ENOENT || errno == ENOTDIR ? 0 : -errno, fault);
	return conclude(&search, search_tree(&search, fd, glob_entry), fault);
}

/* Moves back to where a character starts. */
static size_t align(const struct line *line, size_t at)
{
	for (int i = 0; i < 3 && at > 0 && at < line->size && (line->text[at] & 0xc0) == 0x80; i++)
		at--;
	return at;
}

static bool add_line(const struct line *line, void *context)
{
	struct search *search = context;
	bool is_long = line->size > EXCERPT_SIZE;
	size_t start =
		is_long ? align(line, MAX(line->match_start, EXCERPT_LEAD) - EXCERPT_LEAD) : 0;
	size_t end = align(line, MIN(line->size, start + EXCERPT_SIZE));

	return listing_add(&search->matches,
			   json_pack("{so sI so so*}", "path", current_path(search), "line",
				     (json_int_t)line->number, "text",
				     text_to_json(line->text + start, end - start), "cut",
				     is_long ? json_true() : NULL));
}

static int grep_entry(const struct walk_entry *entry, void *context)
{
	struct search *search = context;
	int step;

	int r = judge(search, entry, &step);
	if (r <= 0 || entry->type != DT_REG)
		return r < 0 ? r : step;

	AUTO_CLOSE int fd = openat(entry->dir_fd, entry->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	r = fd < 0 ? -errno : lines_search(&search->lines, fd);
	if (r == -E2BIG)
		return r;
	return r > 0 ? WALK_STOP : count_unreadable(entry, r, search);
}

static int grep_path(struct search *search, struct fault *fault)
{
	struct stat status;

	if (stat(search->path, &status) < 0)
		return path_fault(fault, -errno, "search", search->path);

	bool is_tree = S_ISDIR(status.st_mode);
	AUTO_CLOSE int fd = is_tree ? path_open_directory(search->path, "search", fault)
				    : regular_open(search->path, &status, fault);
	if (fd < 0)
		return fd;
	return conclude(search,
			is_tree ? search_tree(search, fd, grep_entry)
				: lines_search(&search->lines, fd),
			fault);
}

int search_grep(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault)
{
	AUTO_SEARCH struct search search = { 0 };
	const char *source = field_text(call->params, "pattern") ?: "";
	unsigned int options =
		(field_is_true(call->params, "literal") ? PATTERN_LITERAL : 0U) |
		(field_is_true(call->params, "ignore_case") ? PATTERN_IGNORE_CASE : 0U);

	(void)tail;
	if (search_init(&search, call->params, result, fault) < 0 ||
	    compile_filter(&search.wanted, call->params, "glob", fault) < 0)
		return -EINVAL;
	if (strchr(source, '\n'))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"pattern\" has a newline, but a match lies within one line: "
				 "search for one of its lines.");

	search.lines = (struct lines){
		.pattern = pattern_new(source, options, "The regular expression in \"pattern\"",
				       fault),
		.is_narrow = lines_pattern_is_narrow(source, options),
		.on_match = add_line,
		.context = &search,
	};
	return search.lines.pattern ? grep_path(&search, fault) : -EINVAL;
}
