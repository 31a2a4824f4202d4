#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "session/hierarchy.h"

static const char hybrid_mounts[] =
	"27 32 0:25 / /sys rw,relatime - sysfs sysfs rw\n"
	"35 36 0:32 / /sys/fs/cgroup/cpuset rw shared:4 - cgroup cgroup rw,cpuset\n"
	"37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw shared:5 - cgroup cgroup rw,cpu,cpuacct\n"
	"40 36 0:36 /docker/a /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
	"46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
static const char hybrid_membership[] = "4:memory:/docker/a/job\n"
					"3:cpuset:/elsewhere\n"
					"2:cpu,cpuacct:/user.slice\n"
					"0::/with:colon\n";
static const char v2_mounts[] = "30 22 0:26 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n";

static void expect(const char *mounts, const char *membership, const char *controller,
		   const char *named, const char *expected)
{
	AUTO_FREE char *found = hierarchy_locate(mounts, membership, controller, named);

	assert_string_equal(found ? found : "nothing", expected);
}

static void finds_each_controller_where_it_is_bound(void **state)
{
	(void)state;
	expect(hybrid_mounts, hybrid_membership, "cpu", NULL,
	       "/sys/fs/cgroup/cpu,cpuacct/user.slice");
	expect(hybrid_mounts, hybrid_membership, "cpuacct", NULL,
	       "/sys/fs/cgroup/cpu,cpuacct/user.slice");
	expect(hybrid_mounts, hybrid_membership, "memory", NULL, "/sys/fs/cgroup/memory/job");
	expect(hybrid_mounts, hybrid_membership, "pids", NULL, "/sys/fs/cgroup/unified/with:colon");
	expect(v2_mounts, "0::/a.scope\n", "memory", NULL, "/sys/fs/cgroup/a.scope");
}

static void a_named_cgroup_is_a_path_or_a_directory(void **state)
{
	(void)state;
	expect(v2_mounts, "0::/a\n", "pids", "/boxes", "/sys/fs/cgroup/boxes");
	expect(v2_mounts, "0::/a\n", "pids", "/sys/fs/cgroup/boxes", "/sys/fs/cgroup/boxes");
	expect(v2_mounts, "0::/a\n", "pids", "boxes", "nothing");
}

static void never_leads_outside_the_mount(void **state)
{
	(void)state;
	expect(v2_mounts, "0::/../other\n", "pids", NULL, "nothing");
	expect(hybrid_mounts, "4:memory:/docker/ab\n", "memory", NULL, "nothing");
	expect(v2_mounts, "4:memory:/\n0::/\n", "memory", NULL, "nothing");
	expect("", "", "memory", NULL, "nothing");
}

static void damage(uint64_t *seed, char *text, size_t size)
{
	static const char awkward[] = " \n:,-/";

	for (size_t i = unit_below(seed, 6); i > 0; i--)
		text[unit_below(seed, size - 1)] = awkward[unit_below(seed, sizeof(awkward))];
}

static void damaged_texts_give_one_line_or_nothing(void **state)
{
	uint64_t seed = 1;
	size_t found_count = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *mounts = must_strdup(hybrid_mounts);
		AUTO_FREE char *membership = must_strdup(hybrid_membership);

		damage(&seed, mounts, sizeof(hybrid_mounts));
		damage(&seed, membership, sizeof(hybrid_membership));

		AUTO_FREE char *found = hierarchy_locate(mounts, membership, "cpu", NULL);
		assert_true(!found || !strchr(found, '\n'));
		found_count += found != NULL;
	}
	assert_in_range(found_count, 1000, 19000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_each_controller_where_it_is_bound),
		cmocka_unit_test(a_named_cgroup_is_a_path_or_a_directory),
		cmocka_unit_test(never_leads_outside_the_mount),
		cmocka_unit_test(damaged_texts_give_one_line_or_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
