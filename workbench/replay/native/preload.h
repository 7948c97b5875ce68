/* What the three parts of the preload library call in one another. */
#ifndef PRELOAD_H
#define PRELOAD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "ane_abi.h"

/* preload.c: the next library's calls, and a device's, whether it is virtual or real. */
void *next_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset);
void *device_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset);
int device_ioctl(int file, uint32_t request, void *argument);

/* preload_virtual.c: on while $ANEWB_VIRTUAL names the virtual device's folder. */
void virtual_start(void);
bool virtual_is_node(const char *path);
bool virtual_is_device(int file);
const char *virtual_path(const char *path, char moved[PATH_MAX]);
int virtual_open(int flags);
int virtual_ioctl(int file, uint32_t request, void *argument);
void *virtual_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset);

/* preload_record.c: on while $ANEWB_RECORD names a recording. */
void record_start(void);
int record_ioctl(int file, uint32_t request, void *argument);

#endif
