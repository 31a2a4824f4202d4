#include "session/guest/machine.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>

#include "common/own.h"

#define ENTRIES_MAX 64

static const char *const directories[] = { "/bin", "/usr/bin", "/usr/local/bin", "/app", "/" };

static const struct {
	Elf32_Half machine;
	const char *name;
} names[] = {
	{ EM_X86_64, "amd64" }, { EM_386, "i386" },    { EM_AARCH64, "arm64" },
	{ EM_ARM, "arm" },	{ EM_RISCV, "riscv" }, { EM_PPC64, "ppc64" },
};

/* This program's, from the linker. Up to e_machine, the headers of 32 and 64 bits are alike. */
extern const Elf32_Ehdr own_header __asm__("__ehdr_start");

struct findings {
	bool has_native, has_foreign;
	Elf32_Half foreign;
};

static const char *name_of(Elf32_Half machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].machine == machine)
			return names[i].name;
	return "an unknown one";
}

static void look_at(struct findings *findings, int dir_fd, const char *path)
{
	Elf32_Ehdr header;

	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return;

	if (header.e_machine == own_header.e_machine &&
	    header.e_ident[EI_CLASS] == own_header.e_ident[EI_CLASS]) {
		findings->has_native = true;
	} else {
		findings->has_foreign = true;
		findings->foreign = header.e_machine;
	}
}

static void look_in(struct findings *findings, const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;

	if (!directory)
		return;
	for (int i = 0; i < ENTRIES_MAX && !findings->has_native && (entry = readdir(directory));
	     i++)
		look_at(findings, dirfd(directory), entry->d_name);
	closedir(directory);
}

int machine_check(const char *name, struct fault *fault)
{
	struct findings findings = { 0 };

	look_at(&findings, AT_FDCWD, "/bin/sh");

	/* An image for another CPU may carry a native emulator, so its shell has the last word. */
	bool has_shell = findings.has_native || findings.has_foreign;
	for (size_t i = 0; i < ARRAY_SIZE(directories) && !has_shell && !findings.has_native; i++)
		look_in(&findings, directories[i]);
	if (findings.has_native || !findings.has_foreign)
		return 0;
	return fault_set(fault, FAULT_UNSUPPORTED,
			 "The image \"%s\" is for another CPU (%s): import one for %s.", name,
			 name_of(findings.foreign), name_of(own_header.e_machine));
}
