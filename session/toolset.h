/* The settings with which pip, git, sudo and apt work at once in a session. */
#pragma once

/* Adds them to a template's root. */
int toolset_install(int root_fd);
