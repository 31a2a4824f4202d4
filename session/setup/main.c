/*
 * `deskbox setup` gives a host what Debian has already: a Chromium that sessions can run, in the
 * form of an image, and AppArmor's leave to use user namespaces.
 *
 * It runs with its caller's rights, and trusts its arguments and PATH. Only apt-get and the
 * installing of the profile go through sudo.
 */
#include <fcntl.h>
#include <string.h>

#include "common/field.h"
#include "common/log.h"
#include "common/option.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "session/catalog.h"
#include "session/check.h"
#include "session/debian.h"
#include "session/program.h"
#include "session/setup/apparmor.h"
#include "session/setup/command.h"

static const struct option_spec options[] = {
	{ "yes", 'y', OPTION_FLAG, NULL, "Do not ask." },
	{ "dry-run", 'n', OPTION_FLAG, NULL, "Only say what would change." },
	DEBIAN_OPTIONS,
	{ "data-dir", 0, OPTION_TEXT, "DIR", "Use the store in this data directory." },
	{ "state-dir", 0, OPTION_TEXT, "DIR",
	  "Use that of the manager with this state directory." },
	{ 0 },
};

static const struct option_page page = {
	.name = "setup",
	.summary = "Prepare a host that is not Debian.",
	.details = "Where /usr lacks a desktop's programs, builds the image \"" STORE_IMAGE_DEFAULT
		   "\" for local\n"
		   "managers. Where AppArmor limits user namespaces, installs a profile. It says "
		   "first\n"
		   "what it will change. Run it as the user who will run `deskbox serve`.\n",
	.options = options,
	.example = "deskbox setup --dry-run\n"
		   "deskbox setup --yes --mirror http://mirror.example.com/debian\n",
};

struct plan {
	const json_t *options;
	char *directory; /* Of our executables. */

	struct profile profile;
	bool installs_profile;

	struct fault lack; /* Why the host's /usr will not do. */
	char *data_dir;
	bool builds_image;
	const char *packages; /* To install first, or NULL. */

	struct fault fault;
};

static int plan_profile(struct plan *plan)
{
	plan->directory = realpath("/proc/self/exe", NULL);
	if (!plan->directory)
		return fault_errno(&plan->fault, -errno, "Cannot find this program");
	*strrchr(plan->directory, '/') = '\0';

	profile_init(&plan->profile, plan->directory);
	if (!profile_is_needed(&plan->profile))
		return 0;

	/* As in a container, which sees its host's setting and may not be bound by it. */
	AUTO_FREE char *parser = command_find(APPARMOR_PARSER);
	plan->installs_profile = parser != NULL;
	if (!parser)
		log_line("warning: AppArmor limits user namespaces, but with no " APPARMOR_PARSER
			 " a profile cannot be installed. `deskbox doctor` tells whether one is "
			 "needed.");
	return 0;
}

static int find_image(struct plan *plan)
{
	AUTO_CATALOG struct catalog catalog = CATALOG_EMPTY;
	AUTO_JSON json_t *record = NULL;

	AUTO_CLOSE int fd = open(plan->data_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fault_errno(&plan->fault, -errno, "Cannot open %s", plan->data_dir);
	return catalog_open(&catalog, fd, false, &plan->fault)
		       ?: catalog_read(&catalog, RECORD_IMAGE, STORE_IMAGE_DEFAULT, &record,
				       &plan->fault);
}

static int plan_image(struct plan *plan)
{
	const char *named = field_text(plan->options, "data-dir");

	if (check_host_desktop(&plan->lack) == 0)
		return 0;

	plan->data_dir = named ? must_strdup(named)
			       : state_local_data_dir(field_text(plan->options, "state-dir"));
	if (!plan->data_dir)
		return fault_set(&plan->fault, FAULT_INVALID_PATH,
				 "There is no home directory: give --data-dir.");

	int r = find_image(plan);
	if (r != -ENOENT)
		return r;
	plan->builds_image = true;
	plan->packages = debian_missing_packages(plan->options);

	AUTO_FREE char *apt = command_find("apt-get");
	if (plan->packages && !apt)
		return fault_set(&plan->fault, FAULT_UNSUPPORTED,
				 "%s Install that, or %s for building an image. Or import an image "
				 "of a desktop under the name \"" STORE_IMAGE_DEFAULT "\".",
				 plan->lack.message, plan->packages);
	return 0;
}

static void describe(const struct plan *plan)
{
	const char *how = geteuid() == 0 ? "" : " with sudo";

	puts("This will change:");
	if (plan->installs_profile)
		printf("\n- AppArmor limits user namespaces here. Load this profile%s, and keep it "
		       "as\n"
		       "  %s. Whoever can write to the directory that\n"
		       "  it names can then use user namespaces too.\n\n%s",
		       how, plan->profile.file, plan->profile.text);
	if (plan->packages)
		printf("\n- Install %s%s, by apt-get.\n", plan->packages, how);
	if (plan->builds_image)
		printf("\n- %s\n"
		       "  Build the image \"" STORE_IMAGE_DEFAULT
		       "\" of Debian %s, for local managers, in\n"
		       "  %s. That downloads about 400 MiB, takes a few minutes,\n"
		       "  and needs 3 GiB of disk, of which half stays in use.\n"
		       "  A manager that is running has to be restarted afterwards.\n",
		       plan->lack.message, debian_suite(plan->options), plan->data_dir);
}

static int confirm(struct plan *plan)
{
	char answer[64];

	putchar('\n');
	fflush(stdout);
	if (field_is_true(plan->options, "yes"))
		return 0;
	if (!isatty(STDIN_FILENO))
		return fault_set(&plan->fault, FAULT_INVALID_PARAMS,
				 "Nothing was changed. With no terminal to ask on, run "
				 "`deskbox setup --yes`.");

	fputs("Go ahead? [y/N] ", stderr);
	if (!fgets(answer, sizeof(answer), stdin) ||
	    (strcasecmp(answer, "y\n") != 0 && strcasecmp(answer, "yes\n") != 0))
		return fault_set(&plan->fault, FAULT_FORBIDDEN, "Nothing was changed.");
	return 0;
}

static int install_packages(struct plan *plan)
{
	AUTO_FREE char *rest = must_strdup(plan->packages);
	char *second = rest;
	const char *first = strsep(&second, " ");
	const char *const update[] = { "apt-get", "update", NULL };
	const char *const install[] = { "apt-get", "install", "--yes", "--no-install-recommends",
					first,	   second,    NULL };

	return command_run(&(struct command){ update, .as_root = true }, &plan->fault)
		       ?: command_run(&(struct command){ install, .as_root = true }, &plan->fault);
}

/* Only a new program comes under the new profile. Returns only on failure. */
static int become_build(struct plan *plan)
{
	const json_t *mirrors = json_object_get(plan->options, "mirror");
	AUTO_FREE char *path = must_format("%s/%s", plan->directory, program_name(PROGRAM_STORE));
	const char *argv[16 + 2 * DEBIAN_MIRRORS_MAX] = {
		path,	      "image",	      "build",	 STORE_IMAGE_DEFAULT,	      "--desktop",
		"--data-dir", plan->data_dir, "--suite", debian_suite(plan->options),
	};
	const char **end = argv + 1;

	while (*end)
		end++;
	for (size_t i = 0; i < json_array_size(mirrors); i++) {
		*end++ = "--mirror";
		*end++ = json_string_value(json_array_get(mirrors, i));
	}
	fflush(stdout);
	execv(path, (char *const *)argv);
	return fault_errno(&plan->fault, -errno, "Cannot run %s", path);
}

static int carry_out(struct plan *plan)
{
	if (plan->installs_profile) {
		if (profile_install(&plan->profile, &plan->fault) < 0)
			return -EINVAL;
		printf("Installed %s.\n", plan->profile.file);
	}
	if (plan->packages && install_packages(plan) < 0)
		return -EINVAL;
	return plan->builds_image ? become_build(plan) : 0;
}

static int set_up(struct plan *plan)
{
	if (plan_profile(plan) < 0 || plan_image(plan) < 0)
		return -EINVAL;
	if (!plan->installs_profile && !plan->builds_image) {
		printf("Nothing needs setting up. Sessions use %s.\n",
		       plan->data_dir ? "the image \"" STORE_IMAGE_DEFAULT "\""
				      : "the host's /usr");
		return 0;
	}

	describe(plan);
	if (field_is_true(plan->options, "dry-run"))
		return 0;
	return confirm(plan) ?: carry_out(plan);
}

int main(int argc, char **argv)
{
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct plan plan = { 0 };

	if (option_parse(options, argv + (argc > 0), false, &values, &words, &plan.fault) < 0 ||
	    debian_check_options(values, &plan.fault) < 0) {
		log_line("%s", plan.fault.message);
		return EXIT_USAGE;
	}
	if (field_is_true(values, "help")) {
		option_print_page(stdout, &page);
		return EXIT_SUCCESS;
	}
	if (json_array_size(words) > 0) {
		log_line("setup takes only options; try --help.");
		return EXIT_USAGE;
	}

	plan.options = values;
	int r = set_up(&plan);
	if (r < 0)
		log_line("%s", plan.fault.message);
	profile_finish(&plan.profile);
	free(plan.directory);
	free(plan.data_dir);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
