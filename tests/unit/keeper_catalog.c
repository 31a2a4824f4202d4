#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/draft.h"
#include "session/stack.h"
#include "session/tree.h"
#include "session/view.h"

#define ORDINARY_UID 54321
#define ID "\"0123456789abcdef0123456789abcdef\""
#define COMMON "{\"version\":1,\"created\":1,\"size\":0,"

static struct catalog catalog;
static struct fault fault;
static char *scratch;
static int data_fd;

static int set_up(void **state)
{
	(void)state;
	scratch = must_strdup("/tmp/deskbox-unit-XXXXXX");
	catalog = CATALOG_EMPTY;
	if (!mkdtemp(scratch) || chdir(scratch) < 0)
		return -1;
	data_fd = tree_open(AT_FDCWD, ".");
	return catalog_open(&catalog, data_fd, true, &fault);
}

static int tear_down(void **state)
{
	AUTO_FREE char *path = scratch;

	(void)state;
	catalog_finish(&catalog);
	close(data_fd);
	return chdir("/") < 0 ? -1 : tree_remove(AT_FDCWD, path);
}

static int count_entry(int dir_fd, const char *name, void *count)
{
	(void)dir_fd;
	(void)name;
	return ++*(int *)count;
}

static int count_layers(void)
{
	AUTO_CLOSE int layers_fd = tree_open(catalog.fd, CATALOG_LAYERS);
	AUTO_CLOSE int trash_fd = tree_open(catalog.fd, CATALOG_TRASH);
	int count = 0;

	return tree_list(layers_fd, count_entry, &count) ?: tree_list(trash_fd, count_entry, &count) ?: count;
}

static int count_after_collecting(void)
{
	return layer_collect(&catalog, &fault) ?: count_layers();
}

/* A snapshot on the host, with one file, /note. */
static int publish(const char *name, const char *note, bool replace)
{
	AUTO_DRAFT struct draft draft = DRAFT_EMPTY;

	int r = draft_init(&draft, &catalog, &fault)
			?: file_create(draft.files_fd, "note", 0600, note, strlen(note));
	AUTO_JSON json_t *record = json_pack("{si s[s] s{ss}}", "size", 1, "layers", draft.layer.id,
					     "base", "host", "test");
	const struct publication publication = {
		RECORD_SNAPSHOT, name, replace, record, &draft, 1
	};
	return r ?: draft_publish(&catalog, &publication, &fault);
}

static bool has_note(int opened_fd, const char *note)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int fd = opened_fd;

	return file_read(fd, "note", 100, &text) == 0 && strcmp((char *)text.data, note) == 0;
}

/* The child leaves as if it were killed: it tidies nothing up. */
static pid_t start(bool (*work)(void))
{
	pid_t pid = fork();

	if (pid == 0)
		_exit(work() ? 0 : 1);
	return pid;
}

static void expect_success(pid_t pid)
{
	int status;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void a_name_is_replaced_only_on_request(void **state)
{
	AUTO_STACK struct stack old = STACK_EMPTY;
	AUTO_STACK struct stack new = STACK_EMPTY;

	(void)state;
	assert_int_equal(publish("a", "first", false), 0);
	assert_int_equal(stack_open(&old, data_fd, NULL, "a", &fault), 0);
	assert_int_equal(publish("a", "refused", false), -EINVAL);
	assert_non_null(strstr(fault.message, "exists already"));
	assert_int_equal(count_layers(), 1);
	assert_true(stack_is_current(&old));

	assert_int_equal(publish("a", "second", true), 0);
	assert_false(stack_is_current(&old));
	assert_int_equal(count_after_collecting(), 2);
	assert_int_equal(stack_open(&new, data_fd, NULL, "a", &fault), 0);
	assert_true(has_note(layer_open_files(&catalog, old.layers[0].id), "first"));
	assert_true(has_note(layer_open_files(&catalog, new.layers[0].id), "second"));
	stack_release(&old);
	assert_int_equal(count_after_collecting(), 1);
}

static bool leave_draft(void)
{
	struct draft draft = DRAFT_EMPTY;

	return draft_init(&draft, &catalog, &fault) == 0;
}

static void only_a_dead_writers_draft_is_collected(void **state)
{
	AUTO_DRAFT struct draft live = DRAFT_EMPTY;

	(void)state;
	assert_int_equal(draft_init(&live, &catalog, &fault), 0);
	expect_success(start(leave_draft));
	assert_int_equal(count_layers(), 2);
	assert_int_equal(count_after_collecting(), 1);
	assert_int_equal(file_create(live.files_fd, "note", 0600, "", 0), 0);
}

static void a_record_that_cannot_be_read_keeps_every_layer(void **state)
{
	(void)state;
	assert_int_equal(publish("a", "", false), 0);
	assert_int_equal(file_set(catalog.fd, "snapshots/a", "]"), 0);
	assert_int_equal(count_after_collecting(), -EINVAL);
	assert_int_equal(count_layers(), 1);
	assert_int_equal(catalog_delete(&catalog, RECORD_SNAPSHOT, "a", &fault), 0);
	assert_int_equal(count_after_collecting(), 0);
}

static bool churn(void)
{
	for (int i = 0; i < 4; i++) {
		AUTO_STACK struct stack stack = STACK_EMPTY;

		if (publish("a", "whole", true) < 0 ||
		    stack_open(&stack, data_fd, NULL, "a", &fault) < 0 ||
		    layer_collect(&catalog, &fault) < 0 ||
		    !has_note(layer_open_files(&catalog, stack.layers[0].id), "whole"))
			return false;
	}
	return true;
}

static void several_processes_share_a_store(void **state)
{
	const pid_t pids[] = { start(churn), start(churn), start(churn) };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		expect_success(pids[i]);
	assert_int_equal(count_after_collecting(), 1);
}

static bool look_at_views(void)
{
	AUTO_STACK struct stack stack = STACK_EMPTY;

	if (stack_open(&stack, data_fd, NULL, "a", &fault) < 0 || view_prepare(&stack, &fault) < 0)
		return false;

	int whole = view_open(&stack, 0, &fault);
	int base = view_open(&stack, stack.depth, &fault);
	return faccessat(whole, "usr/bin/env", F_OK, 0) == 0 &&
	       faccessat(base, "etc/passwd", F_OK, 0) == 0 &&
	       file_create(whole, "new", 0600, "", 0) == -EROFS && has_note(whole, "seen") &&
	       !has_note(base, "seen");
}

static void a_view_shows_the_merged_files(void **state)
{
	(void)state;
	assert_int_equal(publish("a", "seen", false), 0);
	expect_success(start(look_at_views));
}

/* Deeper than any path or the limit of descriptors, closed at each level, with links that lead out.
 */
static bool remove_awkward_tree(void)
{
	if (geteuid() == 0 && (chown(".", ORDINARY_UID, ORDINARY_UID) < 0 ||
			       spawn_become(ORDINARY_UID, ORDINARY_UID) < 0))
		return false;
	if (mkdir("outside", 0500) < 0 || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }) < 0)
		return false;

	AUTO_FREE char *outside = realpath("outside", NULL);
	AUTO_CLOSE int fd = tree_open(AT_FDCWD, ".");
	for (int depth = 0; depth < 3000; depth++) {
		AUTO_CLOSE int parent_fd = take_fd(&fd);

		fd = mkdirat(parent_fd, "deep", 0700) < 0 ? -1 : tree_open(parent_fd, "deep");
		if (symlinkat(outside, fd, "link") < 0 || mkdirat(fd, "beside", 0) < 0 ||
		    (depth > 0 && fchmod(parent_fd, 0) < 0))
			return false;
	}
	return tree_remove(AT_FDCWD, "deep") == 0 && access("deep", F_OK) < 0 &&
	       access("outside", R_OK) == 0 && access("outside", W_OK) < 0;
}

static void any_tree_of_a_users_can_be_removed(void **state)
{
	(void)state;
	expect_success(start(remove_awkward_tree));
}

static void a_bad_record_is_refused_with_its_flaw(void **state)
{
	static const struct {
		enum record_kind kind;
		const char *text, *says;
	} cases[] = {
		{ RECORD_IMAGE, "", "damaged" },
		{ RECORD_IMAGE, "[]", "damaged" },
		{ RECORD_IMAGE, "{}", "\"version\"" },
		{ RECORD_IMAGE, "{\"version\":2}", "format 2" },
		{ RECORD_IMAGE, COMMON "\"layer\":\"../x\"}", "\"layer\"" },
		{ RECORD_IMAGE, COMMON "\"layer\":" ID "}", "\"digest\"" },
		{ RECORD_IMAGE, COMMON "\"layer\":" ID ",\"digest\":\"\",\"env\":[]}", "\"env\"" },
		{ RECORD_SNAPSHOT, COMMON "\"layers\":[]}", "\"layers\"" },
		{ RECORD_SNAPSHOT, COMMON "\"layers\":[" ID "],\"base\":{\"image\":\"a\"}}",
		  "\"base\"" },
		{ RECORD_SNAPSHOT, COMMON "\"layers\":[" ID "," ID "],\"base\":{\"host\":1}}",
		  "\"layers\"" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_t *record;

		assert_int_equal(record_parse(cases[i].kind, "a", cases[i].text,
					      strlen(cases[i].text), &record, &fault),
				 -EINVAL);
		assert_non_null(strstr(fault.message, cases[i].says));
	}
}

static void a_valid_name_is_one_plain_file(void **state)
{
	static const char alphabet[] = "aZ9._:-/ \n\xc3";
	uint64_t seed = 1;
	int accepted = 0;

	(void)state;
	for (int i = 0; i < 10000; i++) {
		char name[5] = { 0 };

		for (size_t length = unit_below(&seed, sizeof(name)); length-- > 0;)
			name[length] = alphabet[unit_below(&seed, sizeof(alphabet) - 1)];

		bool is_plain = name[0] && strchr("aZ9", name[0]) && !strpbrk(name, "/ \n\xc3");
		assert_int_equal(store_name_is_valid(name), is_plain);
		accepted += is_plain;
	}
	assert_true(accepted > 500);
}

#define IN_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_STORE(a_name_is_replaced_only_on_request),
		IN_STORE(only_a_dead_writers_draft_is_collected),
		IN_STORE(a_record_that_cannot_be_read_keeps_every_layer),
		IN_STORE(several_processes_share_a_store),
		IN_STORE(a_view_shows_the_merged_files),
		IN_STORE(any_tree_of_a_users_can_be_removed),
		cmocka_unit_test(a_bad_record_is_refused_with_its_flaw),
		cmocka_unit_test(a_valid_name_is_one_plain_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
