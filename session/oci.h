/* The names in an OCI image layout, for those that read one and those that write one. */
#pragma once

#if defined(__x86_64__)
#define OCI_ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define OCI_ARCHITECTURE "arm64"
#elif defined(__riscv)
#define OCI_ARCHITECTURE "riscv64"
#elif defined(__powerpc64__)
#define OCI_ARCHITECTURE "ppc64le"
#elif defined(__s390x__)
#define OCI_ARCHITECTURE "s390x"
#else
#error "The name that images give to this architecture is not known."
#endif

#define OCI_LAYOUT "oci-layout"
#define OCI_INDEX "index.json"
#define OCI_BLOBS "blobs/sha256/"
#define OCI_SCHEMA 2

/* The annotation that makes a manifest an exported snapshot's. */
#define OCI_SNAPSHOT_VERSION "deskbox.snapshot.version"
