/* The release. The Debian package takes it from here, and a test holds the clients' to it. */
#pragma once

#define DESKBOX_VERSION "0.1.0"
