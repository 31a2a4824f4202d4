/* `deskbox image build`: mmdebstrap and the user's script make a root, which is then imported. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "common/field.h"
#include "common/file.h"
#include "common/log.h"
#include "common/own.h"
#include "common/script.h"
#include "common/text.h"
#include "session/debian.h"
#include "session/store/builder.h"
#include "session/store/image_import.h"
#include "session/tree.h"

#define ROOT_NAME "root"
#define SCRIPT_NAME "script"
#define ARCHIVE_NAME "archive"

#define BUILD_SCRIPT_MAX (16 * MIB)
#define PACKAGES_SIZE_MAX (64 * KIB)

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS LOWER_CASE_AND_DIGITS "+-."
#define VERSION_CHARACTERS NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ:~=/"

static const struct option_spec options[] = {
	{ "packages", 0, OPTION_LIST, "NAMES", "Install these, separated by commas or spaces." },
	{ "desktop", 0, OPTION_FLAG, NULL, "Install all that a desktop needs, too." },
	{ "setup", 0, OPTION_TEXT, "FILE", "Then run this script in the new root, as its root." },
	DEBIAN_OPTIONS,
	{ "replace", 0, OPTION_FLAG, NULL, "Replace an image of that name." },
	{ "verbose", 'v', OPTION_FLAG, NULL, "Show all the output of mmdebstrap and apt." },
	UNPACKER_OPTIONS,
	{ 0 },
};

static const int stop_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };

struct build {
	struct job *job;
	const char *name;
	const char *suite;
	struct buffer packages; /* A string, with a space after each. */
	struct buffer script;
	int stop_fd;
	struct draft scratch;
};

static bool is_package(const char *word)
{
	const char *rest = word + strspn(word, NAME_CHARACTERS);

	/* apt takes a hyphen at the end as an order to remove. */
	return strspn(word, LOWER_CASE_AND_DIGITS) > 0 && word[strlen(word) - 1] != '-' &&
	       (!*rest || (strchr(":=/", *rest) && !rest[strspn(rest, VERSION_CHARACTERS)]));
}

static int add_package(struct build *build, const char *word)
{
	if (build->packages.size + strlen(word) >= PACKAGES_SIZE_MAX)
		return fault_set(&build->job->fault, FAULT_TOO_LARGE,
				 "The names of the packages take over %zu KiB.",
				 PACKAGES_SIZE_MAX / KIB);
	if (buffer_append(&build->packages, word, strlen(word)) < 0 ||
	    buffer_append(&build->packages, " ", 1) < 0)
		return fault_errno(&build->job->fault, -ENOMEM, "Cannot list the packages");
	return 0;
}

static int add_packages(struct build *build, const json_t *lists, size_t first)
{
	for (size_t i = first; i < json_array_size(lists); i++) {
		AUTO_FREE char *list = must_strdup(json_string_value(json_array_get(lists, i)));

		for (char *rest = list, *word; (word = strsep(&rest, ", \t\r\n"));) {
			if (*word && !is_package(word))
				return fault_set(&build->job->fault, FAULT_INVALID_PARAMS,
						 "\"%.80s\" is not the name of a Debian package, "
						 "such as jq or jq=1.6-2.",
						 word);
			if (*word && add_package(build, word) < 0)
				return -EINVAL;
		}
	}
	return 0;
}

/* In `--packages jq make`, the option takes the first and the others are words. */
static int read_packages(struct build *build)
{
	struct job *job = build->job;
	const json_t *lists = json_object_get(job->options, "packages");

	if (!lists && job_word(job, 1))
		return fault_set(&job->fault, FAULT_INVALID_PARAMS,
				 "An image has one name; packages go after --packages.");
	if (add_packages(build, lists, 0) < 0 || add_packages(build, job->words, 1) < 0 ||
	    (field_is_true(job->options, "desktop") && add_package(build, "+desktop") < 0))
		return -EINVAL;
	return buffer_append(&build->packages, "", 1) < 0
		       ? fault_errno(&job->fault, -ENOMEM, "Cannot list the packages")
		       : 0;
}

/* One that holds a NUL carries more than text, such as an archive, and stays as it is. */
static int take_script(struct build *build, struct buffer *given)
{
	if (!memchr(given->data, '\0', given->size))
		return script_clean((const char *)given->data, &build->script);
	build->script = buffer_take(given);
	return 0;
}

static int read_script(struct build *build)
{
	const char *path = field_text(build->job->options, "setup");
	AUTO_BUFFER struct buffer given = { 0 };
	if (!path)
		return 0;

	int r = text_equal(path, "-") ? file_read_all(STDIN_FILENO, BUILD_SCRIPT_MAX, &given)
				      : file_read(AT_FDCWD, path, BUILD_SCRIPT_MAX, &given);
	if (r == 0)
		r = take_script(build, &given);
	if (r == -EFBIG)
		return fault_set(&build->job->fault, FAULT_TOO_LARGE,
				 "The setup script is over %zu MiB.", BUILD_SCRIPT_MAX / MIB);
	return r < 0 ? fault_errno(&build->job->fault, r, "Cannot read the script %s", path) : 0;
}

static int check_tools(struct job *job)
{
	const char *missing = debian_missing_packages(job->options);

	if (missing)
		return fault_set(&job->fault, FAULT_UNSUPPORTED,
				 "Building an image needs %s: `sudo apt-get install %s`.", missing,
				 missing);
	return 0;
}

/* Holds them back for good, so that there is always time to clean up. */
static int open_stop_signals(void)
{
	struct sigaction action;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, stop_signals[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static bool is_stopped(const struct build *build)
{
	return poll(&(struct pollfd){ build->stop_fd, POLLIN, 0 }, 1, 0) > 0;
}

/* what is the subject of the message if it fails. */
static int run_step(struct build *build, const struct builder *builder, const char *what,
		    const struct builder_step *step)
{
	struct job *job = build->job;
	AUTO_TRANSCRIPT struct transcript transcript = {
		.is_brief = step->sees_host && !field_is_true(job->options, "verbose"),
	};

	int status = builder_run(builder, step, &transcript, &job->fault);
	if (status <= 0)
		return status;

	transcript_recall(&transcript);
	return fault_set(&job->fault, FAULT_SETUP_FAILED,
			 "No image was made: %s failed with status %d%s%s", what, status,
			 transcript.first_error ? ": " : ".", transcript.first_error ?: "");
}

static int run_inside(struct build *build, const struct builder *builder, const char *what,
		      const char *name, int fd)
{
	const char *const words[] = { name, NULL };

	return run_step(build, builder, what, &(struct builder_step){ words, false, fd });
}

static int bootstrap(struct build *build, const struct builder *builder)
{
	const json_t *mirrors = json_object_get(build->job->options, "mirror");
	const char *words[4 + DEBIAN_MIRRORS_MAX + 1] = { "bootstrap", BUILDER_ROOT, build->suite,
							  (const char *)build->packages.data };

	for (size_t i = 0; i < json_array_size(mirrors); i++)
		words[4 + i] = json_string_value(json_array_get(mirrors, i));
	log_line("Installing Debian %s.", build->suite);
	return run_step(build, builder, "mmdebstrap", &(struct builder_step){ words, true, -1 });
}

static int run_script(struct build *build, const struct builder *builder)
{
	int dir_fd = build->scratch.files_fd;

	if (!field_exists(build->job->options, "setup"))
		return 0;

	int r = file_create(dir_fd, SCRIPT_NAME, 0600, build->script.data, build->script.size);
	AUTO_CLOSE int fd = r < 0 ? -1 : openat(dir_fd, SCRIPT_NAME, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fault_errno(&build->job->fault, r ?: -errno, "Cannot copy the setup script");
	log_line("Running the setup script.");
	return run_inside(build, builder, "the setup script", "setup", fd);
}

/* The root is gone afterwards, which makes room for the image. */
static int make_archive(struct build *build, int archive_fd)
{
	AUTO_BUILDER struct builder builder = BUILDER_EMPTY;
	int dir_fd = build->scratch.files_fd;

	int r = builder_init(&builder, dir_fd, ROOT_NAME, build->stop_fd, &build->job->fault);
	if (r == 0)
		r = bootstrap(build, &builder);
	if (r == 0)
		r = run_inside(build, &builder, "adding the user agent", "prepare", -1);
	if (r == 0)
		r = run_script(build, &builder);
	if (r == 0) {
		log_line("Storing the image \"%s\".", build->name);
		r = run_inside(build, &builder, "packing the root", "pack", archive_fd);
	}
	tree_remove(dir_fd, ROOT_NAME);
	return r;
}

static int make_image(struct build *build)
{
	struct job *job = build->job;
	AUTO_UNPACKED struct unpacked unpacked = { 0 };

	if (draft_init(&build->scratch, &job->catalog, &job->fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int fd = openat(build->scratch.files_fd, ARCHIVE_NAME,
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fault_errno(&job->fault, -errno, "Cannot write to %s", job->catalog.path);
	if (make_archive(build, fd) < 0)
		return -EINVAL;

	lseek(fd, 0, SEEK_SET);
	if (unpacker_run(job, &(struct unpacker_request){ .archive_fd = fd }, &unpacked) < 0)
		return -EINVAL;

	/* Before publishing, which would write the archive to the disk in vain. */
	close_fd(&fd);
	draft_finish(&build->scratch);
	if (is_stopped(build) ||
	    image_publish(job, build->name, field_is_true(job->options, "replace"), &unpacked) < 0)
		return -EINVAL;
	printf("%s\n", unpacked.digest);
	return 0;
}

static int check_and_build(struct build *build)
{
	struct job *job = build->job;
	bool replace = field_is_true(job->options, "replace");

	if (store_check_name("image", build->name, &job->fault) < 0 ||
	    debian_check_options(job->options, &job->fault) < 0 || read_packages(build) < 0 ||
	    read_script(build) < 0 || check_tools(job) < 0 || job_open(job, true) < 0 ||
	    catalog_check_vacancy(&job->catalog, RECORD_IMAGE, build->name, replace, &job->fault) <
		    0)
		return -EINVAL;

	/* A build that was killed may have left the room that this one needs. */
	job_collect(job);

	build->stop_fd = open_stop_signals();
	if (build->stop_fd < 0)
		return fault_errno(&job->fault, -errno, "Cannot watch for signals");

	int r = make_image(build);
	if (r < 0 && is_stopped(build))
		return fault_set(&job->fault, FAULT_INTERNAL, "Interrupted: no image was made.");
	return r;
}

static int run(struct job *job)
{
	struct build build = {
		.job = job,
		.name = job_word(job, 0),
		.suite = debian_suite(job->options),
		.stop_fd = -1,
		.scratch = DRAFT_EMPTY,
	};

	int r = check_and_build(&build);
	draft_finish(&build.scratch);
	close_fd(&build.stop_fd);
	buffer_finish(&build.packages);
	buffer_finish(&build.script);
	return r;
}

const struct verb verb_image_build = {
	.name = "image build",
	.collects = true,
	.summary = "Make an image of Debian, with packages and a script of your choice.",
	.usage = "NAME",
	.details = "The script has this machine's network and none of its files. Without a #! line "
		   "it\n"
		   "runs under `bash -e`, and - is standard input. Prints the image's digest.\n",
	.example = "deskbox image build data --packages python3-pandas,jq --setup setup.sh\n"
		   "deskbox image build office --desktop --packages libreoffice-calc\n",
	.options = options,
	.words_min = 1,
	.words_max = SIZE_MAX,
	.run = run,
};
