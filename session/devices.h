/* What is in the /dev of a session, and of an image that is being built. */
#pragma once

/* Both fill the directory "dev" in root, the path of a tree. */
int devices_mount(const char *root);
int devices_link_descriptors(const char *root);
